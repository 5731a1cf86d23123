#include "metrics/dwarf/machine_code.h"

namespace dwarfcov {
namespace {

using Kind = MachineCode::CodeSpan::Kind;
using Part = RegisterChange::Part;

/// Assigns each register change to the prologue, the body or neither, as instructions are decoded.
class ChangeClassifier {
public:
  explicit ChangeClassifier(std::vector<RegisterChange> &changes) : changes(changes) {}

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
      sections[info.code().address_of(section)] = unwrap(section.getContents());
}

void MachineCode::read_mapping_symbols(const llvm::object::ObjectFile &symbols,
                                       const CodeMap &code) {
  for (llvm::object::SymbolRef symbol : symbols.symbols()) {
    llvm::StringRef name = unwrap(symbol.getName()).split('.').first;
    bool is_mapping = name == "$a" || name == "$t" || name == "$d";
    if (!is_mapping && !name.starts_with("OUTLINED_FUNCTION_"))
      continue;
    llvm::object::section_iterator section = unwrap(symbol.getSection());
    if (section == symbols.section_end() || !section->isText())
      continue;
    uint64_t address =
        unwrap(symbol.getValue()) + (code.is_linked() ? 0 : code.address_of(*section));
    if (is_mapping)
      mapping[address] = name == "$a" ? Kind::code : name == "$t" ? Kind::thumb : Kind::data;
    else
      outlined.insert(address);
  }
}

MachineCode::CodeSpan MachineCode::span_at(uint64_t address) const {
  auto section = sections.upper_bound(address);
  if (section == sections.begin())
    return {};
  --section;
  CodeSpan span = {Kind::code, section->second.substr(address - section->first)};
  auto next = mapping.upper_bound(address);
  if (next != mapping.end())
    span.bytes = span.bytes.take_front(next->first - address);
  if (next != mapping.begin())
    span.kind = std::prev(next)->second;
  return span;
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
CodeReader::decode(uint64_t address, const MachineCode::CodeSpan &span, uint64_t frame_base) {
  std::unique_ptr<Disassembler> &disassembler = disassemblers[span.kind == Kind::thumb];
  if (!disassembler)
    disassembler = std::make_unique<Disassembler>(code.file, span.kind == Kind::thumb);
  llvm::MCInst decoded;
  Instruction result = {.size = disassembler->decode(span.bytes, address, decoded)};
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
  ChangeClassifier parts(function.changes);
  std::vector<uint64_t> targets;
  bool has_unknown_target = false;
  for (Range range : ranges) {
    parts.end_run(false, false);
    MachineCode::CodeSpan span;
    for (uint64_t address = range.begin; address < range.end;) {
      if (span.bytes.empty())
        span = code.span_at(address);
      if (span.bytes.empty())
        return std::nullopt;
      if (span.kind == Kind::data) {
        address += std::exchange(span.bytes, "").size();
        continue;
      }
      std::optional<Instruction> decoded = decode(address, span, frame_base);
      if (decoded && decoded->has_delay_slot) {
        std::optional<Instruction> slot = decode(
            address + decoded->size, {span.kind, span.bytes.substr(decoded->size)}, frame_base);
        if (!slot)
          return std::nullopt;
        decoded->size += slot->size;
        decoded->writes_stack_pointer |= slot->writes_stack_pointer;
        decoded->writes_frame_base |= slot->writes_frame_base;
      }
      if (!decoded)
        return std::nullopt;

      Range instruction = {address, address + decoded->size};
      parts.in_prologue |= address == entry;
      if (decoded->is_call) {
        function.calls.push_back({instruction, decoded->target});
      } else if (!decoded->leaves) {
        if (decoded->writes_stack_pointer)
          parts.add(instruction, code.abi.stack_pointer);
        if (decoded->writes_frame_base && frame_base != code.abi.stack_pointer)
          parts.add(instruction, frame_base);
      }
      if (decoded->is_call || decoded->is_branch || decoded->leaves)
        parts.end_run(!decoded->leaves, decoded->is_call);
      // In an object, a branch that the linker has yet to fill in leads to itself.
      if (decoded->target && *decoded->target != address && !decoded->is_call)
        targets.push_back(*decoded->target);
      else if (!decoded->is_call && !decoded->is_return)
        has_unknown_target |= decoded->is_branch || decoded->leaves;
      address = instruction.end;
      span.bytes = span.bytes.substr(decoded->size);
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

} // namespace dwarfcov
