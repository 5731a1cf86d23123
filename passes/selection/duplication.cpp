// Switches records between the two ways to name a value.
#include "passes/selection/duplication.h"

#include "passes/variables/shadows.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Instructions.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;

const llvm::MCInstrDesc &opcode(const llvm::MachineFunction &function, unsigned number) {
  return function.getSubtarget().getInstrInfo()->get(number);
}

bool is_virtual(const MachineOperand &operand) {
  return operand.isReg() && operand.getReg().isVirtual();
}

} // namespace

bool has_computed_goto(const llvm::Function &function) {
  return llvm::any_of(function, [](const llvm::BasicBlock &block) {
    return llvm::isa<llvm::IndirectBrInst>(block.getTerminator());
  });
}

NamedRegisters name_registers(llvm::MachineFunction &function) {
  NamedRegisters named;
  if (!function.useDebugInstrRef() || !has_computed_goto(function.getFunction()))
    return named;
  llvm::DenseMap<unsigned, const MachineInstr *> numbered;
  llvm::SmallVector<MachineInstr *> records;
  for (llvm::MachineBasicBlock &block : function) {
    for (MachineInstr &instruction : block) {
      if (instruction.peekDebugInstrNum())
        numbered[instruction.peekDebugInstrNum()] = &instruction;
      if (instruction.isDebugRef() && is_shadow(instruction.getDebugVariable()))
        records.push_back(&instruction);
    }
  }
  auto result_named_by = [&](const MachineOperand &reference) -> const MachineOperand * {
    const MachineInstr *definition =
        reference.isDbgInstrRef() ? numbered.lookup(reference.getInstrRefInstrIndex()) : nullptr;
    const MachineOperand *result =
        definition && reference.getInstrRefOpIndex() < definition->getNumOperands()
            ? &definition->getOperand(reference.getInstrRefOpIndex())
            : nullptr;
    return result && is_virtual(*result) ? result : nullptr;
  };
  for (MachineInstr *record : records) {
    if (!llvm::all_of(record->debug_operands(), result_named_by))
      continue;
    record->setDesc(opcode(function, llvm::TargetOpcode::DBG_VALUE_LIST));
    for (MachineOperand &operand : record->debug_operands()) {
      operand.ChangeToRegister(result_named_by(operand)->getReg(), false, false, false, false,
                               false, true);
      named[record].push_back({operand.getReg(), record->getDebugVariable(), record->getParent()});
    }
  }
  return named;
}

void name_instructions(llvm::MachineFunction &function, const NamedRegisters &named) {
  if (named.empty())
    return;
  for (llvm::MachineBasicBlock &block : function) {
    for (MachineInstr &record : block) {
      if (!record.isDebugValueList() || !is_shadow(record.getDebugVariable()))
        continue;
      // In the block that was copied, the pass takes each register for the one that flows in.
      for (auto [operand, before] : llvm::zip(record.debug_operands(), named.lookup(&record)))
        if (const MachineInstr *definition = function.getRegInfo().getUniqueVRegDef(before.reg);
            operand.isReg() && definition && definition->getParent() == &block &&
            before.block == &block && before.variable == record.getDebugVariable())
          operand.setReg(before.reg);
      if (record.getNumDebugOperands() > 0 && llvm::all_of(record.debug_operands(), is_virtual))
        record.setDesc(opcode(function, llvm::TargetOpcode::DBG_INSTR_REF));
    }
  }
  function.finalizeDebugInstrRefs();
}

} // namespace dwarfcov
