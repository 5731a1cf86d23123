// Chooses the kind of record that a location needs, and builds it.
#include "passes/trackers/records.h"

#include "llvm/CodeGen/DebugHandlerBase.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/Constants.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::MachineInstr;
using llvm::MachineOperand;

MachineOperand constant_operand(const Location &location, const VariableInfo &variable) {
  if (const auto *real = llvm::dyn_cast_or_null<llvm::ConstantFP>(location.literal)) {
    // If this is the only location, the writer would give the number to the whole variable.
    llvm::APInt bits = real->getValue().bitcastToAPInt();
    return variable.identity.getFragment() && bits.getBitWidth() <= 64
               ? MachineOperand::CreateImm(bits.getZExtValue())
               : MachineOperand::CreateFPImm(real);
  }
  if (location.literal)
    return MachineOperand::CreateCImm(llvm::cast<llvm::ConstantInt>(location.literal));
  uint64_t number = location.ops[1];
  const llvm::DIType *type = variable.identity.getVariable()->getType();
  if (location.ops.size() == 2 && variable.bits > 0 && variable.bits < 64 && type)
    number = llvm::DebugHandlerBase::isUnsignedDIType(type)
                 ? number & llvm::maskTrailingOnes<uint64_t>(variable.bits)
                 : llvm::SignExtend64(number, variable.bits);
  return MachineOperand::CreateImm(number);
}

} // namespace

MachineInstr *build_record(llvm::MachineFunction &function, const VariableInfo &variable,
                           const Location *location) {
  llvm::SmallVector<MachineOperand, 2> operands;
  Ops ops;
  bool is_list = false;
  bool is_indirect = false;
  if (!location) {
    operands.push_back(MachineOperand::CreateReg(0, false));
  } else if (location->literal) {
    operands.push_back(constant_operand(*location, variable));
  } else {
    for (llvm::MCRegister reg : location->registers)
      operands.push_back(MachineOperand::CreateReg(reg, false));
    if (operands.empty())
      operands.push_back(constant_operand(*location, variable));
    // The short kind of record pushes its one operand first, and only then.
    for (Operator op : llvm::drop_begin(operators(location->ops)))
      is_list |= op.getOp() == DW_OP_LLVM_arg;
    if (location->is_entry_value)
      ops = {DW_OP_LLVM_entry_value, 1};
    llvm::append_range(ops, llvm::drop_begin(location->ops, is_list ? 0 : 2));
    if (!location->is_memory) {
      if (location->ops.size() > 2 || location->is_entry_value)
        ops.push_back(DW_OP_stack_value);
    } else if (is_list || location->registers.empty()) {
      ops.push_back(DW_OP_deref);
    } else {
      is_indirect = true;
    }
  }
  if (auto fragment = variable.identity.getFragment())
    ops.append({DW_OP_LLVM_fragment, fragment->OffsetInBits, fragment->SizeInBits});

  unsigned opcode = is_list ? llvm::TargetOpcode::DBG_VALUE_LIST : llvm::TargetOpcode::DBG_VALUE;
  return llvm::BuildMI(function, variable.location,
                       function.getSubtarget().getInstrInfo()->get(opcode), is_indirect, operands,
                       variable.identity.getVariable(),
                       llvm::DIExpression::get(variable.location->getContext(), ops));
}

void show_in_machine_ir(const LocationTable &table, const Machine &machine) {
  for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions)) {
    llvm::MachineBasicBlock &block = *instruction->getParent();
    for (Moment moment : {moment_before(step), moment_in_call(step)}) {
      for (auto [variable, location] : table.changes_at(moment)) {
        MachineInstr *record =
            build_record(machine.function, table.variables[variable],
                         location == none ? nullptr : &table.locations[location]);
        block.insert(llvm::MachineBasicBlock::iterator(instruction), record);
        machine.target.architecture->finish_record(*record);
      }
    }
  }
  for (MachineInstr *instruction : machine.graph.instructions)
    if (instruction->isDebugValueLike() || instruction->isDebugPHI())
      instruction->eraseFromParent();
}

} // namespace dwarfcov
