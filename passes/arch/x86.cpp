// x86 and x86-64: their instructions, their stack, and the spills that x87 widens.
#include "passes/machine/arithmetic.h"
#include "passes/repairs/repairs.h"
#include "passes/repairs/taint.h"

#include "passes/machine/instructions.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/IR/Function.h"
#include "llvm/MC/MCDwarf.h"
#include "llvm/Support/Regex.h"

namespace dwarfcov {
namespace {

using enum Operation;
using enum Upper;
using llvm::MachineInstr;
using llvm::MachineOperand;

constexpr Semantics table[] = {
    {"MOV64rr MOV64ri MOV64ri32", move, 64},
    {"MOV32rr MOV32ri", move, 32, zero},
    {"MOV16rr MOV16ri", move, 16},
    {"MOV8rr MOV8ri MOV8rr_NOREX", move, 8},
    {"MOVZX32rr8 MOVZX32rr8_NOREX", move, 8, zero},
    {"MOVZX32rr16", move, 16, zero},
    {"MOVSX64rr8", move, 8, sign},
    {"MOVSX64rr16", move, 16, sign},
    {"MOVSX64rr32", move, 32, sign},
    {"MOVSX32rr8", move, 32, zero, nullptr, 8, sign},
    {"MOVSX32rr16", move, 32, zero, nullptr, 16, sign},
    {"MOVDI2SSrr MOVDI2PDIrr VMOVDI2SSrr VMOVDI2PDIrr", move, 32},
    {"MOVSS2DIrr MOVPDI2DIrr VMOVSS2DIrr VMOVPDI2DIrr", move, 32, zero},
    {"MOV64toSDrr MOV64toPQIrr MOVSDto64rr MOVPQIto64rr VMOV64toSDrr VMOV64toPQIrr VMOVSDto64rr "
     "VMOVPQIto64rr",
     move, 64},
    {"ADD64rr ADD64ri32 ADD64ri8", add, 64},
    {"ADD32rr ADD32ri ADD32ri8", add, 32, zero},
    {"ADD8rr ADD8ri", add, 8},
    {"SUB64rr SUB64ri32 SUB64ri8", subtract, 64},
    {"SUB32rr SUB32ri SUB32ri8", subtract, 32, zero},
    {"SUB8rr SUB8ri", subtract, 8},
    {"IMUL64rr IMUL64rri32", multiply, 64},
    {"IMUL32rr IMUL32rri", multiply, 32, zero},
    {"AND64rr AND64ri32", bit_and, 64},
    {"AND32rr AND32ri", bit_and, 32, zero},
    {"AND8rr AND8ri", bit_and, 8},
    {"OR64rr OR64ri32", bit_or, 64},
    {"OR32rr OR32ri", bit_or, 32, zero},
    {"XOR64rr XOR64ri32", bit_xor, 64},
    {"XOR32rr XOR32ri", bit_xor, 32, zero},
    {"OR8rr OR8ri", bit_or, 8},
    {"XOR8rr XOR8ri", bit_xor, 8},
    {"INC8r", increment, 8},
    {"DEC8r", decrement, 8},
    {"NEG8r", negate, 8},
    {"NOT8r", complement, 8},
    {"SHL64ri", shift_left, 64},
    {"SHL32ri", shift_left, 32, zero},
    {"SHR64ri", shift_right, 64},
    {"SHR32ri", shift_right, 32, zero},
    {"SAR64ri", shift_right_signed, 64},
    {"SAR32ri", shift_right_signed, 32, zero},
    {"INC64r", increment, 64},
    {"INC32r", increment, 32, zero},
    {"DEC64r", decrement, 64},
    {"DEC32r", decrement, 32, zero},
    {"NEG64r", negate, 64},
    {"NEG32r", negate, 32, zero},
    {"NOT64r", complement, 64},
    {"NOT32r", complement, 32, zero},
    {"LEA64r", address, 64},
    {"LEA64_32r LEA32r", address, 32, zero},
    {"PUSH64r PUSH64rmm PUSH64i32 PUSH64i8 PUSHF64", push, 64},
    {"PUSH32r PUSH32rmm PUSH32i PUSH32i8 PUSHF32", push, 32},
    {"POP64r POPF64", pop, 64},
    {"POP32r POPF32", pop, 32},
    {"MOVPC32r", push_and_pop},
    {"MOV64rm MOVSDrm MOVSDrm_alt MOVQI2PQIrm VMOVSDrm VMOVSDrm_alt VMOVSDZrm_alt", load, 64},
    {"MOV32rm", load, 32, zero},
    {"MOVSSrm MOVSSrm_alt MOVDI2PDIrm VMOVSSrm VMOVSSrm_alt VMOVSSZrm_alt", load, 32},
    {"MOV16rm", load, 16},
    {"MOV8rm MOV8rm_NOREX", load, 8},
    {"MOVZX32rm8", load, 8, zero},
    {"MOVZX32rm16", load, 16, zero},
    {"MOVSX64rm8", load, 8, sign},
    {"MOVSX64rm16", load, 16, sign},
    {"MOVSX64rm32", load, 32, sign},
    {"MOVSX32rm8", load, 32, zero, nullptr, 8, sign},
    {"MOVSX32rm16", load, 32, zero, nullptr, 16, sign},
    {"MOVAPSrm MOVAPDrm MOVDQArm MOVUPSrm MOVUPDrm MOVDQUrm VMOVAPSrm VMOVAPDrm VMOVDQArm "
     "VMOVUPSrm VMOVUPDrm VMOVDQUrm",
     load, 128},
    {"VMOVAPSYrm VMOVAPDYrm VMOVDQAYrm VMOVUPSYrm VMOVUPDYrm VMOVDQUYrm", load, 256},
    {"MOV64mr MOV64mi32 MOVSDmr MOVPQI2QImr VMOVSDmr VMOVPQI2QImr VMOVSDZmr", store, 64},
    {"MOV32mr MOV32mi MOVSSmr MOVPDI2DImr VMOVSSmr VMOVPDI2DImr VMOVSSZmr", store, 32},
    {"IST_F16m IST_F32m IST_FP16m IST_FP32m IST_FP64m", store_converted},
    {"ST_F64m ST_FP64m", store_widened, 64},
    {"ST_FP80m", store_widened, 80},
    {"MOV16mr MOV16mi", store, 16},
    {"MOV8mr MOV8mi MOV8mr_NOREX", store, 8},
    {"MOVAPSmr MOVAPDmr MOVDQAmr MOVUPSmr MOVUPDmr MOVDQUmr VMOVAPSmr VMOVAPDmr VMOVDQAmr "
     "VMOVUPSmr VMOVUPDmr VMOVDQUmr",
     store, 128},
    {"VMOVAPSYmr VMOVAPDYmr VMOVDQAYmr VMOVUPSYmr VMOVUPDYmr VMOVDQUYmr", store, 256},
};

/// The operands of an address are base, scale, index, offset and segment. Returns none for the few
/// instructions that name memory in another way.
llvm::ArrayRef<MachineOperand> address_operands(const MachineInstr &access) {
  auto is_memory = [](const llvm::MCOperandInfo &operand) {
    return operand.OperandType == llvm::MCOI::OPERAND_MEMORY;
  };
  llvm::ArrayRef<llvm::MCOperandInfo> all = access.getDesc().operands();
  if (llvm::count_if(all, is_memory) != 5)
    return {};
  return {access.operands_begin() + (llvm::find_if(all, is_memory) - all.begin()), 5};
}

/// Reads `je` or `jne` after a comparison, or after arithmetic whose result may be zero.
std::optional<BranchTest> read_conditional_jump(const MachineInstr &jump) {
  constexpr int equal = 4;
  constexpr int not_equal = 5;
  const llvm::MachineBasicBlock &block = *jump.getParent();
  int64_t condition = jump.getOperand(1).getImm();
  if (block.succ_size() != 2 || (condition != equal && condition != not_equal) ||
      llvm::count_if(block.terminators(), [](auto &each) { return each.isConditionalBranch(); }) >
          1)
    return std::nullopt;
  bool is_first = (*block.succ_begin() == jump.getOperand(0).getMBB()) == (condition == equal);
  const llvm::MachineBasicBlock *if_equal = block.succ_begin()[is_first ? 0 : 1];

  llvm::Register flags = jump.getDesc().implicit_uses().front();
  const MachineInstr *setter = jump.getPrevNode();
  while (setter && !setter->modifiesRegister(flags, nullptr))
    setter = setter->getPrevNode();
  static const llvm::Regex known(
      "^(CMP|TEST|ADD|SUB|AND|OR|XOR|INC|DEC)(8|16|32|64)r(r|i8|i32|i)?$");
  llvm::SmallVector<llvm::StringRef, 4> parts;
  if (!setter || !known.match(opcode_name(*setter), &parts))
    return std::nullopt;
  llvm::Register left = setter->getOperand(0).getReg();
  if (setter->getOperand(0).isDef())
    return BranchTest{setter->getNextNode(), left, {}, {{if_equal, 0}}};
  const MachineOperand &right = setter->getOperand(1);
  if (parts[1] == "TEST" && right.isReg() && right.getReg() == left)
    return BranchTest{setter, left, {}, {{if_equal, 0}}};
  if (parts[1] == "CMP" && right.isReg())
    return BranchTest{setter, left, right.getReg(), {{if_equal, 0}}};
  if (parts[1] == "CMP" && right.isImm())
    return BranchTest{setter, left, {}, {{if_equal, right.getImm()}}};
  return std::nullopt;
}

/// Reads the index of a jump through a table. The code may not name the table, so it is the only
/// one that has the block's successors.
std::optional<BranchTest> read_table_jump(const llvm::MachineBasicBlock &block) {
  auto load = llvm::find_if(llvm::reverse(block), [](const MachineInstr &each) {
    const llvm::PseudoSourceValue *source =
        each.hasOneMemOperand() ? each.memoperands()[0]->getPseudoValue() : nullptr;
    return source && source->isJumpTable();
  });
  const llvm::MachineJumpTableInfo *tables = block.getParent()->getJumpTableInfo();
  if (load == block.rend() || !tables ||
      !llvm::is_contained<llvm::StringRef>({"MOVSX64rm32", "JMP64m", "JMP32m"}, opcode_name(*load)))
    return std::nullopt;
  llvm::ArrayRef<MachineOperand> address = address_operands(*load);
  if (address.empty() || !address[2].getReg() || address[1].getImm() == 1 ||
      (address[3].isImm() ? address[3].getImm() != 0 : bool(address[0].getReg())))
    return std::nullopt;

  std::optional<BranchTest> test;
  for (const llvm::MachineJumpTableEntry &table : tables->getJumpTables()) {
    if (table.MBBs.empty() ||
        !llvm::all_of(table.MBBs, [&](auto *target) { return block.isSuccessor(target); }))
      continue;
    if (test)
      return std::nullopt;
    test = {&*load, address[2].getReg()};
    llvm::SmallVector<const llvm::MachineBasicBlock *> shared;
    for (auto [index, target] : llvm::enumerate(table.MBBs))
      if (!test->distances.try_emplace(target, index).second)
        shared.push_back(target);
    for (const llvm::MachineBasicBlock *target : shared)
      test->distances.erase(target);
  }
  return test;
}

struct X86 final : Architecture {
  X86() {
    instructions = table;
    upper_half = zero;
    stored_operand = 5; // It follows the five operands of the address.
  }

  unsigned red_zone_bytes(const llvm::MachineFunction &function) const override {
    const llvm::Triple &triple = function.getSubtarget().getTargetTriple();
    bool has_red_zone = triple.getArch() == llvm::Triple::x86_64 && !triple.isOSWindows() &&
                        !function.getFunction().hasFnAttribute(llvm::Attribute::NoRedZone);
    return has_red_zone ? 128 : 0;
  }

  /// On 32-bit x86 a callee may pop arguments. Only what the frame lowering put after the call
  /// still shows that.
  int64_t bytes_popped_by_callee(const MachineInstr &call, const Cells &cells,
                                 Target &target) const override {
    const llvm::MachineFunction &function = *call.getMF();
    auto end = call.getParent()->instr_end();
    auto next = llvm::next_nodbg(call.getIterator(), end);
    while (next != end && next->isEHLabel())
      next = llvm::next_nodbg(next, end);
    if (next == end)
      return 0;
    if (next->isCFIInstruction()) {
      const llvm::MCCFIInstruction &rule =
          function.getFrameInstructions()[next->getOperand(0).getCFIIndex()];
      bool adjusts = rule.getOperation() == llvm::MCCFIInstruction::OpAdjustCfaOffset;
      return adjusts && rule.getOffset() < 0 ? -rule.getOffset() : 0;
    }
    const Semantics *row = target.semantics(next->getOpcode());
    if (!function.getSubtarget().getFrameLowering()->hasReservedCallFrame(function) || !row ||
        next->getFlag(MachineInstr::FrameSetup) ||
        !next->modifiesRegister(target.stack_pointer, &target.registers))
      return 0;
    if (row->operation == push)
      return row->bits / 8;
    std::optional<Effect> effect = decode_arithmetic(*next, *row, cells, target);
    return effect && int64_t(effect->constant) < 0 ? -effect->constant : 0;
  }

  /// Converting numbers takes many stores without a memory operand, but their address shows.
  bool may_store_to(const MachineInstr &store, const CellInfo &slot,
                    const Cells &cells) const override {
    if (store.getNumExplicitOperands() < 5)
      return true;
    const MachineOperand &base = store.getOperand(0);
    const MachineOperand &index = store.getOperand(2);
    const MachineOperand &offset = store.getOperand(3);
    if (!base.isReg() || base.isDef() || cells.of_register(base.getReg()) != slot.base ||
        !index.isReg() || index.getReg() || !offset.isImm())
      return true;
    return uint64_t(offset.getImm() - slot.offset) < slot.bits / 8;
  }

  std::optional<MemoryOperand> memory_operand(const MachineInstr &access) const override {
    llvm::ArrayRef<MachineOperand> address = address_operands(access);
    if (address.empty() || !address[0].isReg() || !address[3].isImm() || address[4].getReg())
      return std::nullopt;
    return MemoryOperand{address[0].getReg(), address[3].getImm(), address[2].getReg(),
                         uint64_t(address[1].getImm())};
  }

  std::optional<BranchTest> read_branch(const llvm::MachineBasicBlock &block) const override {
    auto jump = block.getFirstTerminator();
    if (jump == block.end())
      return std::nullopt;
    if (jump->isIndirectBranch())
      return read_table_jump(block);
    return opcode_name(*jump) == "JCC_1" ? read_conditional_jump(*jump) : std::nullopt;
  }

  const MachineOperand *loaded_address(const MachineInstr &instruction) const override {
    llvm::StringRef name = opcode_name(instruction);
    const llvm::TargetRegisterInfo &registers =
        *instruction.getMF()->getSubtarget().getRegisterInfo();
    bool is_relative =
        name == "LEA64r" && instruction.getOperand(1).getReg() == registers.getProgramCounter();
    if (!is_relative && name != "MOV32ri" && name != "MOV64ri")
      return nullptr;
    const MachineOperand &address = instruction.getOperand(is_relative ? 4 : 1);
    return address.isGlobal() && address.getTargetFlags() == 0 ? &address : nullptr;
  }

  /// x87 spills a number in a wider format than its variable has:
  ///
  ///   fstpl 8(%esp); a float is at esp + 8          it was stored as a double
  void repair_assignments(RepairContext &context) const override {
    const Machine &machine = context.machine;
    std::map<unsigned, Taint> widened_to;
    for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions))
      if (const Semantics *row = machine.target.semantics(instruction->getOpcode());
          row && row->operation == store_widened)
        for (unsigned index : machine.effects.indices(step, step + 1))
          if (machine.cells[machine.effects.all[index].cell].is_slot())
            widened_to.try_emplace(row->bits, machine)
                .first->second.add(machine.numbering.after_effect(index));
    for (auto &[bits, taint] : widened_to) {
      taint.spread();
      context.withdraw_if([&](const Assignment &assignment, const Form &form) {
        return form.is_plain() && context.variables[assignment.variable].bits < bits &&
               taint.has(assignment.operands[0].term);
      });
    }
  }
};

const Architectures::Add<X86> registration("x86", "x86 and x86-64");

} // namespace
} // namespace dwarfcov
