// Rewrites the debug records of a deleted constant to name the constant itself.
#include "passes/arch/aarch64/constant_records.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/CodeGen/DebugHandlerBase.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov::aarch64 {
namespace {

using namespace llvm::dwarf;
using llvm::MachineInstr;
using llvm::MachineOperand;

uint64_t part_of(uint64_t value, unsigned subregister, const llvm::MachineFunction &function) {
  if (subregister == 0)
    return value;
  const llvm::TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  return value >> registers.getSubRegIdxOffset(subregister) &
         llvm::maskTrailingOnes<uint64_t>(registers.getSubRegIdxSize(subregister));
}

/// Keeps a record's meaning when its register becomes a constant. With a register, an expression
/// that is no stack value yields an address; with a constant, only if it ends in a dereference.
void keep_in_memory(MachineInstr &record) {
  const llvm::DIExpression *expression = record.getDebugExpression();
  bool ends_in_load = false;
  for (llvm::DIExpression::ExprOperand op : expression->expr_ops())
    if (op.getOp() != DW_OP_LLVM_fragment)
      ends_in_load = op.getOp() == DW_OP_deref;
  bool is_indirect = record.isIndirectDebugValue();
  if (expression->isImplicit() || (!is_indirect && (ends_in_load || !expression->isComplex())))
    return;
  if (is_indirect)
    record.getDebugOffset().ChangeToRegister(0, false);
  record.getDebugExpressionOp().setMetadata(llvm::DIExpression::append(expression, {DW_OP_deref}));
}

void replace_by_constant(MachineOperand &operand, uint64_t value) {
  MachineInstr &record = *operand.getParent();
  if (record.getNumDebugOperands() == 1)
    keep_in_memory(record);
  // A register shows a negative `int` with zeros above, but a constant is printed as it stands.
  const llvm::DILocalVariable *variable = record.getDebugVariable();
  if (!record.getDebugExpression()->isComplex() && variable->getSizeInBits() == 32 &&
      !llvm::DebugHandlerBase::isUnsignedDIType(variable->getType()))
    value = llvm::SignExtend64<32>(value);
  operand.ChangeToImmediate(value);
}

} // namespace

void ConstantRecords::erase(MachineInstr &definition, uint64_t value) {
  llvm::MachineFunction &function = *definition.getMF();
  llvm::Register reg = definition.getOperand(0).getReg();
  for (MachineOperand &use : llvm::make_early_inc_range(function.getRegInfo().use_operands(reg)))
    replace_by_constant(use, part_of(value, use.getSubReg(), function));
  if (unsigned number = definition.peekDebugInstrNum())
    by_instruction_number[number] = value;
  definition.eraseFromParent();
}

void ConstantRecords::rewrite_references(llvm::MachineFunction &function) const {
  if (by_instruction_number.empty())
    return;
  llvm::DenseMap<std::pair<unsigned, unsigned>, uint64_t> values;
  for (auto [number, value] : by_instruction_number)
    values[{number, 0}] = value;
  // A substitution may lead to another, in any order.
  for (bool has_grown = true; std::exchange(has_grown, false);)
    for (const auto &substitution : function.DebugValueSubstitutions)
      if (auto known = values.find(substitution.Dest); known != values.end())
        has_grown |=
            values.insert({substitution.Src, part_of(known->second, substitution.Subreg, function)})
                .second;

  const llvm::TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
  for (llvm::MachineBasicBlock &block : function) {
    for (MachineInstr &record : block) {
      if (!record.isDebugRef())
        continue;
      for (MachineOperand &operand : record.debug_operands()) {
        if (!operand.isDbgInstrRef())
          continue;
        auto known = values.find({operand.getInstrRefInstrIndex(), operand.getInstrRefOpIndex()});
        if (known != values.end())
          replace_by_constant(operand, known->second);
      }
      if (llvm::none_of(record.debug_operands(), std::mem_fn(&MachineOperand::isDbgInstrRef)))
        record.setDesc(instructions.get(llvm::TargetOpcode::DBG_VALUE_LIST));
    }
  }
}

} // namespace dwarfcov::aarch64
