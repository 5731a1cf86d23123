// Rewrites the expressions of AMDGPU's debug records, before and after the tracker runs.
#include "passes/arch/amdgpu/records.h"

#include "passes/arch/amdgpu/registers.h"
#include "passes/variables/form.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

namespace dwarfcov::amdgpu {
namespace {

using namespace llvm::dwarf;
using llvm::DIExpression;
using llvm::MachineInstr;
using llvm::MachineOperand;

/// DW_ASPACE_AMDGPU_private_lane: the stack as one thread sees it.
constexpr uint64_t thread_stack = 5;

/// The expression without its address space and fragment.
Ops computation_of(const DIExpression &expression) {
  llvm::SmallVector<Operator, 8> steps(expression.expr_ops());
  Ops ops;
  for (size_t at = 0; at < steps.size(); ++at) {
    if (at + 2 < steps.size() && steps[at].getOp() == DW_OP_constu &&
        steps[at + 1].getOp() == DW_OP_swap && steps[at + 2].getOp() == DW_OP_xderef)
      at += 2;
    else if (steps[at].getOp() != DW_OP_LLVM_fragment)
      steps[at].appendToVector(ops);
  }
  return ops;
}

const DIExpression *expression_for(const MachineInstr &record, Ops ops,
                                   std::optional<DIExpression::FragmentInfo> fragment) {
  if (fragment)
    ops.append({DW_OP_LLVM_fragment, fragment->OffsetInBits, fragment->SizeInBits});
  return DIExpression::get(record.getDebugVariable()->getContext(), ops);
}

void set_computation(MachineInstr &record, const Ops &ops) {
  record.getDebugExpressionOp().setMetadata(
      expression_for(record, ops, record.getDebugExpression()->getFragmentInfo()));
}

/// The size of the record's fragment or variable, or 0 if that is unknown.
uint64_t bits_described(const MachineInstr &record) {
  return record.getDebugExpression()->getFragmentInfo()
             ? record.getDebugExpression()->getFragmentInfo()->SizeInBits
             : record.getDebugVariable()->getSizeInBits().value_or(0);
}

void prepare(MachineInstr &record) {
  const llvm::TargetRegisterInfo &registers = *record.getMF()->getSubtarget().getRegisterInfo();
  Ops ops = computation_of(*record.getDebugExpression());
  llvm::SmallVector<Operator, 8> steps(operators(ops));
  bool reads_memory = record.isIndirectDebugValue() || llvm::any_of(steps, is_load);
  bool is_in_frame = llvm::any_of(record.debug_operands(), is_frame_register);
  // PEI loads a spilled tuple whole, even where the expression is about its upper part.
  bool loads_tuple = llvm::any_of(steps, [](Operator op) {
    return op.getOp() == DW_OP_deref_size && op.getArg(0) * 8 > register_bits;
  });
  if (loads_tuple)
    return record.setDebugValueUndef();

  // Behind any other pointer, the address space means what it says.
  if (!reads_memory || is_in_frame) {
    // The address space also kept the back end from marking an object's address as a value.
    if (!reads_memory && steps.size() > record.isDebugValueList() &&
        !record.getDebugExpression()->isImplicit())
      ops.push_back(DW_OP_stack_value);
    set_computation(record, ops);
  }

  // An expression cannot compute with a tuple, and the tracker gives such a record no location.
  const MachineOperand &operand = record.getDebugOperand(0);
  if (!reads_memory && is_plain(*record.getDebugExpression()) && operand.isReg() &&
      (!numbered(registers, operand.getReg()) || bits_described(record) > register_bits))
    replace_by_pieces(record, parts_of(registers, operand.getReg()));
}

/// Without flat scratch, the frame register counts the bytes of all threads, and an offset those of
/// one. DW_OP_xderef is the only way to name an address space, and it yields a value, not a place.
bool restate_in_thread_stack(MachineInstr &record) {
  const llvm::MachineFunction &function = *record.getMF();
  if (record.isDebugValueList())
    return false;
  Ops result;
  if (!function.getSubtarget().checkFeatures("+architected-flat-scratch") &&
      !function.getSubtarget().checkFeatures("+enable-flat-scratch,+flat-scratch-insts"))
    result = {DW_OP_constu, llvm::Log2_32(lanes_per_wave(function)), DW_OP_shr};

  unsigned loads = 0;
  auto load = [&](uint64_t bits) {
    ++loads;
    result.append({DW_OP_constu, thread_stack, DW_OP_swap, DW_OP_xderef});
    if (bits < 64)
      result.append({DW_OP_constu, llvm::maskTrailingOnes<uint64_t>(bits), DW_OP_and});
  };
  Ops ops = computation_of(*record.getDebugExpression());
  for (Operator op : operators(ops)) {
    if (is_load(op))
      load(op.getOp() == DW_OP_deref ? 64 : op.getArg(0) * 8);
    else if (op.getOp() != DW_OP_stack_value)
      op.appendToVector(result);
  }
  if (record.isIndirectDebugValue())
    load(64);
  uint64_t bits = bits_described(record);
  if (loads > 1 || bits == 0 || bits > (loads == 0 ? register_bits : 64))
    return false;
  result.push_back(DW_OP_stack_value);
  record.getDebugOffset().ChangeToRegister(0, false);
  set_computation(record, result);
  return true;
}

} // namespace

void prepare_records_for_tracker(llvm::MachineFunction &function) {
  llvm::for_each(function, move_records_out_of_bundles);
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &record : llvm::make_early_inc_range(block))
      if (record.isDebugValue() && !record.isUndefDebugValue() && record.getNumDebugOperands() > 0)
        prepare(record);
}

void finish_tracked_record(MachineInstr &record) {
  if (llvm::any_of(record.debug_operands(), is_frame_register) && !restate_in_thread_stack(record))
    record.setDebugValueUndef();
}

SavedRecords::SavedRecords(llvm::MachineFunction &function) : function(function) {
  for (llvm::MachineBasicBlock &block : llvm::reverse(function)) {
    auto next = block.instr_end();
    for (MachineInstr &instruction : llvm::reverse(block.instrs())) {
      if (instruction.isDebugValue())
        records.push_back({function.CloneMachineInstr(&instruction), &block, next,
                           instruction.isBundledWithPred()});
      else
        next = instruction.getIterator();
    }
  }
}

void SavedRecords::restore() {
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &instruction : llvm::make_early_inc_range(block.instrs()))
      if (instruction.isDebugValue())
        instruction.eraseFromBundle();
  for (auto [copy, block, next, is_in_bundle] : llvm::reverse(records)) {
    block->insert(next, copy);
    if (is_in_bundle && !copy->isBundledWithPred())
      copy->bundleWithPred();
  }
}

void move_records_out_of_bundles(llvm::MachineBasicBlock &block) {
  for (auto head = block.begin(); head != block.end(); ++head) {
    auto after = std::next(head);
    for (MachineInstr &member : llvm::make_early_inc_range(
             llvm::make_range(std::next(head.getInstrIterator()), after.getInstrIterator()))) {
      bool is_last = !member.isBundledWithSucc();
      if (member.isDebugValue())
        block.insert(after, member.removeFromBundle());
      if (is_last)
        break;
    }
  }
}

// The stack, frame and base pointers are the reserved scalar registers that records mention.
bool is_frame_register(const MachineOperand &operand) {
  const llvm::MachineRegisterInfo &info = operand.getParent()->getMF()->getRegInfo();
  return operand.isReg() && operand.getReg() && info.isReserved(operand.getReg()) &&
         is_in_bank(*info.getTargetRegisterInfo(), operand.getReg(), Bank::scalar);
}

bool is_plain(const DIExpression &expression) {
  Ops ops = computation_of(expression);
  return ops.empty() || ops == Ops{DW_OP_stack_value};
}

MachineInstr *build_record(const MachineInstr &model, llvm::MCRegister reg,
                           std::optional<DIExpression::FragmentInfo> fragment) {
  auto &function = const_cast<llvm::MachineFunction &>(*model.getMF());
  return llvm::BuildMI(function, model.getDebugLoc(),
                       function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::DBG_VALUE),
                       false, reg, model.getDebugVariable(), expression_for(model, {}, fragment));
}

llvm::SmallVector<MachineInstr *, 4> replace_by_pieces(MachineInstr &record,
                                                       llvm::ArrayRef<llvm::MCRegister> parts) {
  uint64_t bits = bits_described(record);
  if (bits == 0) {
    record.setDebugValueUndef();
    return {&record};
  }
  std::optional<DIExpression::FragmentInfo> whole = record.getDebugExpression()->getFragmentInfo();
  llvm::SmallVector<MachineInstr *, 4> pieces;
  for (uint64_t offset = 0, size = 0; offset < bits; offset += size) {
    // What lies past the last register has no location.
    size = std::min<uint64_t>(parts.empty() ? bits : register_bits, bits - offset);
    DIExpression::FragmentInfo piece(size, offset + (whole ? whole->OffsetInBits : 0));
    pieces.push_back(build_record(record,
                                  parts.empty() ? llvm::MCRegister() : parts.consume_front(),
                                  size == bits ? whole : piece));
    record.getParent()->insert(llvm::MachineBasicBlock::iterator(record), pieces.back());
  }
  record.eraseFromParent();
  return pieces;
}

} // namespace dwarfcov::amdgpu
