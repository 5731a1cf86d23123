#include "metrics/lint/machine_code.h"

namespace dwarfcov::lint {
namespace {

using Kind = MachineCode::Stretch::Kind;
using Part = RegisterChange::Part;

/// Sorts out the changes of a function as its instructions pass by.
class PartFinder {
public:
  explicit PartFinder(std::vector<RegisterChange> &changes) : changes(changes) {}

  void add(Range instruction, uint64_t number) {
    changes.push_back({instruction, number, in_prologue ? Part::prologue : Part::other});
  }

  /// Ends a straight run of instructions. What follows a call or a conditional branch is still in
  /// the frame; what follows a jump may not be.
  void end_run(bool stays_in_frame, bool is_call) {
    if (follows_call && stays_in_frame)
      for (RegisterChange &change : llvm::drop_begin(changes, first_of_run))
        change.part = Part::body;
    first_of_run = changes.size();
    in_prologue = false;
    follows_call = is_call;
  }

  bool in_prologue = false;

private:
  std::vector<RegisterChange> &changes;
  size_t first_of_run = 0;
  bool follows_call = false;
};

} // namespace

MachineCode::MachineCode(const DebugInfo &info)
    : file(*info.binary().file),
      abi(find_abi(llvm::Triple::getArchTypeName(file.getArch()), file.isCOFF())) {
  if (file.makeTriple().isARM() || file.makeTriple().isThumb()) {
    read_mapping_symbols(file, info.code());
    if (mapping.empty() && info.main_file())
      read_mapping_symbols(*info.main_file()->object().file, info.code());
    if (mapping.empty())
      return;
  }
  for (llvm::object::SectionRef section : file.sections())
    if (section.isText() && !section.isVirtual() && section.getSize() > 0)
      sections[info.code().address_of(section)] = take(section.getContents());
}

void MachineCode::read_mapping_symbols(const llvm::object::ObjectFile &symbols,
                                       const CodeMap &code) {
  for (llvm::object::SymbolRef symbol : symbols.symbols()) {
    llvm::StringRef name = take(symbol.getName()).split('.').first;
    if (name != "$a" && name != "$t" && name != "$d")
      continue;
    llvm::object::section_iterator section = take(symbol.getSection());
    if (section != symbols.section_end() && section->isText())
      mapping[take(symbol.getValue()) + (code.is_linked() ? 0 : code.address_of(*section))] =
          name == "$a"   ? Kind::code
          : name == "$t" ? Kind::thumb
                         : Kind::data;
  }
}

MachineCode::Stretch MachineCode::stretch_at(uint64_t address) const {
  auto section = sections.upper_bound(address);
  if (section == sections.begin())
    return {};
  --section;
  Stretch stretch = {Kind::code, section->second.substr(address - section->first)};
  auto next = mapping.upper_bound(address);
  if (next != mapping.end())
    stretch.bytes = stretch.bytes.take_front(next->first - address);
  if (next != mapping.begin())
    stretch.kind = std::prev(next)->second;
  return stretch;
}

struct CodeReader::Instruction {
  uint64_t size = 0;
  bool is_call = false;
  bool is_branch = false;
  /// The next instruction is not reached from this one, or only sometimes if this is a return.
  bool leaves = false;
  bool is_return = false;
  bool has_delay_slot = false;
  std::optional<uint64_t> target;
  bool writes_stack_pointer = false;
  bool writes_frame_base = false;
};

std::optional<CodeReader::Instruction>
CodeReader::decode(uint64_t address, const MachineCode::Stretch &stretch, uint64_t frame_base) {
  std::unique_ptr<Disassembler> &disassembler = disassemblers[stretch.kind == Kind::thumb];
  if (!disassembler)
    disassembler = std::make_unique<Disassembler>(code.file, stretch.kind == Kind::thumb);
  llvm::MCInst decoded;
  Instruction result = {.size = disassembler->decode(stretch.bytes, address, decoded)};
  if (result.size == 0)
    return std::nullopt;

  const llvm::MCRegisterInfo &registers = *disassembler->registers;
  if (dwarf_numbers.empty()) {
    dwarf_numbers.resize(registers.getNumRegs(), -1);
    for (unsigned reg = 1; reg < registers.getNumRegs(); ++reg)
      for (llvm::MCPhysReg whole : registers.superregs_inclusive(reg))
        // AArch64's zero register has the stack pointer's number.
        if (dwarf_numbers[reg] < 0 && !llvm::StringRef(registers.getName(whole)).ends_with("ZR"))
          dwarf_numbers[reg] = registers.getDwarfRegNum(whole, false);
  }

  const llvm::MCInstrDesc &description = disassembler->opcodes->get(decoded.getOpcode());
  auto note_write = [&](unsigned reg) {
    uint64_t number = dwarf_numbers[reg];
    result.writes_stack_pointer |= number == code.abi.stack_pointer;
    result.writes_frame_base |= number == frame_base;
    result.leaves |= reg != 0 && reg == registers.getProgramCounter();
  };
  for (auto [index, operand] : llvm::enumerate(decoded))
    if (operand.isReg() &&
        (index < description.getNumDefs() ||
         (description.variadicOpsAreDefs() && index + 1 >= description.getNumOperands())))
      note_write(operand.getReg());
  for (llvm::MCPhysReg reg : description.implicit_defs())
    note_write(reg);

  const llvm::MCInstrAnalysis &analysis = *disassembler->analysis;
  result.is_call = analysis.isCall(decoded);
  result.is_branch = !result.is_call && analysis.isBranch(decoded);
  result.is_return = analysis.isReturn(decoded) || (result.leaves && result.writes_stack_pointer);
  result.leaves |= result.is_return || description.isTrap() ||
                   (result.is_branch && !analysis.isConditionalBranch(decoded));
  result.has_delay_slot = description.hasDelaySlot();
  if (uint64_t target = 0; (result.is_call || result.is_branch) &&
                           analysis.evaluateBranch(decoded, address, result.size, target))
    result.target = target;
  return result;
}

std::optional<FunctionCode> CodeReader::read(RangeSpan ranges, uint64_t entry,
                                             uint64_t frame_base) {
  FunctionCode function;
  PartFinder parts(function.changes);
  std::vector<uint64_t> targets;
  bool has_unknown_target = false;
  for (Range range : ranges) {
    parts.end_run(false, false);
    MachineCode::Stretch stretch;
    for (uint64_t address = range.begin; address < range.end;) {
      if (stretch.bytes.empty())
        stretch = code.stretch_at(address);
      if (stretch.bytes.empty())
        return std::nullopt;
      if (stretch.kind == Kind::data) {
        address += std::exchange(stretch.bytes, "").size();
        continue;
      }
      std::optional<Instruction> one = decode(address, stretch, frame_base);
      if (one && one->has_delay_slot) {
        std::optional<Instruction> slot = decode(
            address + one->size, {stretch.kind, stretch.bytes.substr(one->size)}, frame_base);
        if (!slot)
          return std::nullopt;
        one->size += slot->size;
        one->writes_stack_pointer |= slot->writes_stack_pointer;
        one->writes_frame_base |= slot->writes_frame_base;
      }
      if (!one)
        return std::nullopt;

      Range instruction = {address, address + one->size};
      parts.in_prologue |= address == entry;
      if (one->is_call) {
        function.calls.push_back({instruction, !one->target});
      } else if (!one->leaves) {
        if (one->writes_stack_pointer)
          parts.add(instruction, code.abi.stack_pointer);
        if (one->writes_frame_base && frame_base != code.abi.stack_pointer)
          parts.add(instruction, frame_base);
      }
      if (one->is_call || one->is_branch || one->leaves)
        parts.end_run(!one->leaves, one->is_call);
      // In an object, a branch that the linker has yet to fill in leads to itself.
      if (one->target && *one->target != address && !one->is_call)
        targets.push_back(*one->target);
      else if (!one->is_call && !one->is_return)
        has_unknown_target |= one->is_branch || one->leaves;
      address = instruction.end;
      stretch.bytes = stretch.bytes.substr(one->size);
    }
  }

  llvm::sort(targets);
  for (CallInstruction &call : function.calls) {
    // Padding may lie between a call that does not return and the next block.
    call.may_not_return = has_unknown_target;
    for (uint64_t alignment : {1, 4, 8, 16, 32, 64})
      call.may_not_return |=
          llvm::binary_search(targets, llvm::alignTo(call.instruction.end, alignment));
  }
  return function;
}

} // namespace dwarfcov::lint
