#include "verify/judge/back_end_faults.h"

#include "verify/judge/call_watch.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov::verify {

using namespace llvm::dwarf;

/// Returns the stack pointer that most of the function's code has, by the call frame information.
/// With shrink-wrapping, some paths run before the prologue or without it.
static std::optional<uint64_t> stack_pointer_of_whole_frame(Frame &frame, const DebugInfo &info) {
  AddressRange code = info.function_at(frame.pc)->scope.ranges[0];
  const std::map<uint64_t, UnwindRow> &rows = frame.executable.unwind_rows;
  std::map<int64_t, uint64_t> bytes_by_offset;
  for (auto row = rows.lower_bound(code.begin); row != rows.end() && row->first < code.end; ++row) {
    auto next = std::next(row);
    if (const UnwindLocation &rule = row->second.rules.getCFAValue();
        rule.getLocation() == UnwindLocation::RegPlusOffset &&
        rule.getRegister() == frame.target().abi.stack_pointer)
      bytes_by_offset[rule.getOffset()] +=
          std::min(next == rows.end() ? code.end : next->first, code.end) - row->first;
  }
  std::optional<uint64_t> address = frame.canonical_frame_address();
  if (!address || bytes_by_offset.empty())
    return std::nullopt;
  return *address - llvm::max_element(bytes_by_offset, llvm::less_second())->first;
}

void CallHistory::update(const Function &function, Frame &frame, bool in_epilogue) {
  const Abi &abi = frame.target().abi;
  auto save = [&](Registers &registers, unsigned reg) {
    registers.emplace_back(reg, frame.read_register(reg));
  };
  if (frame.pc == function.entry)
    for (unsigned reg : llvm::seq(abi.banks[0].first, abi.banks[0].first + abi.banks[0].count))
      save(at_entry, reg);
  if (in_epilogue)
    return;
  in_body.clear();
  save(in_body, abi.stack_pointer);
  for (const Operation &operation : function.frame_base.operations)
    if (operation.code == DW_OP_regx)
      save(in_body, operation.operand);
}

const char *CallHistory::find_pass(const Observation::View &view, Frame &frame,
                                   const DebugInfo &info,
                                   llvm::function_ref<bool(const Reading &)> is_right) const {
  auto reads_right = [&](const Expression &location, Frame &in) {
    return is_right(read_variable(location, *view.variable->type, in, info));
  };
  UnwoundMachine rewound(frame.machine, {in_body.begin(), in_body.end()});
  if (Frame whole(rewound, frame.executable, frame.pc); reads_right(*view.location, whole))
    return "prologepilog";
  if (std::optional<uint64_t> stack_pointer = stack_pointer_of_whole_frame(frame, info)) {
    const Target &target = frame.target();
    UnwoundMachine ahead(frame.machine, {{target.abi.stack_pointer,
                                          Register::of(&*stack_pointer, target.address_bytes)}});
    if (Frame whole(ahead, frame.executable, frame.pc); reads_right(*view.location, whole))
      return "prologepilog";
  }

  const Operation &first = view.location->operations[0];
  if (first.code == DW_OP_fbreg ||
      (first.code == DW_OP_bregx &&
       llvm::is_contained(llvm::make_first_range(in_body), first.operand))) {
    Expression loaded = *view.location;
    loaded.operations.insert(loaded.operations.begin() + 1, {DW_OP_deref});
    if (!view.reading.in_memory && reads_right(loaded, frame))
      return "livedebugvalues";
  }

  Expression entered = *view.location;
  for (Operation &operation : entered.operations)
    for (const auto &[reg, value] : at_entry)
      if (operation.code == DW_OP_entry_value && operation.operand == reg && value)
        operation = {DW_OP_consts, value->low_bits()};
  return reads_right(entered, frame) ? "asm-printer" : nullptr;
}

} // namespace dwarfcov::verify
