// Saves the scratch registers that a frame's locations name, and compares them later.
#include "verify/judge/call_watch.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov::verify {
namespace {

llvm::SmallVector<unsigned, 2> scratch_registers_of(const Observation::View &view, const Abi &abi) {
  using namespace llvm::dwarf;
  llvm::SmallVector<unsigned, 2> registers;
  if (view.location)
    for (const Operation &operation : view.location->operations)
      if (llvm::is_contained<uint8_t>({DW_OP_regx, DW_OP_bregx, DW_OP_regval_type},
                                      operation.code) &&
          !abi.preserved.contains(operation.operand))
        registers.push_back(operation.operand);
  return registers;
}

} // namespace

UnwoundMachine::UnwoundMachine(Machine &machine, const Abi &abi) : machine(machine) {
  for (const RegisterBank &bank : abi.banks)
    for (unsigned reg = bank.first; reg < bank.first + bank.count; ++reg)
      if (abi.preserved.contains(reg))
        preserved[reg] = machine.read_register(reg);
}

std::optional<Register> UnwoundMachine::read_register(unsigned reg) {
  auto saved = preserved.find(reg);
  return saved == preserved.end() ? machine.read_register(reg) : saved->second;
}

CallWatch::CallWatch(Frame &frame, std::vector<Observation> observations)
    : return_address(frame.pc),
      stack_pointer(
          frame.read_register(frame.target().abi.stack_pointer).value_or(Register()).low_bits()),
      before(std::move(observations)) {
  for (const Observation &observation : before)
    for (const Observation::View &view : observation.views)
      for (unsigned reg : scratch_registers_of(view, frame.target().abi))
        if (!scratch_registers.contains(reg))
          scratch_registers[reg] = frame.read_register(reg);
}

std::optional<unsigned> CallWatch::find_garbage(Frame &frame, size_t index, size_t variant,
                                                const Observation::View &view) const {
  auto has_changed = [&](unsigned reg) {
    std::optional<Register> now = frame.read_register(reg), then = scratch_registers.at(reg);
    return now && then && now->bytes != then->bytes;
  };
  if (llvm::none_of(scratch_registers_of(view, frame.target().abi), has_changed))
    return std::nullopt;
  for (auto [number, field] : llvm::enumerate(view.variable->type->fields)) {
    std::optional<uint64_t> now = view.reading.value_of(field);
    std::optional<uint64_t> then = before[index].views[variant].reading.value_of(field);
    if (now && then && now != then)
      return number;
  }
  return std::nullopt;
}

std::string CallWatch::describe_before(size_t index, size_t variant, unsigned field) const {
  const Observation::View &view = before[index].views[variant];
  const Field &layout = view.variable->type->fields[field];
  return layout.format(view.reading.value_of(layout).value_or(0));
}

} // namespace dwarfcov::verify
