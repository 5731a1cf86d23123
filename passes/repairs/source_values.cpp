#include "passes/repairs/source_values.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DbgVariableRecord;

/// For each variable that has records in the IR, whether `holds` is true of them all.
llvm::DenseMap<llvm::DebugVariableAggregate, bool>
test_records(const Machine &machine, llvm::function_ref<bool(const DbgVariableRecord &)> holds) {
  llvm::DenseMap<llvm::DebugVariableAggregate, bool> result;
  for (const llvm::Instruction &instruction : llvm::instructions(machine.function.getFunction()))
    for (const DbgVariableRecord &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
      result.try_emplace(llvm::DebugVariableAggregate(&record), true).first->second &=
          holds(record);
  return result;
}

/// Whether a record, if it ends up naming a register as it stands, means 32 bits and zeros.
bool is_zero_extended_if_plain(const DbgVariableRecord &record) {
  if (!record.isDbgValue() || record.getFragment())
    return false;
  if (record.isKillLocation() || record.getExpression()->isImplicit())
    return true;
  if (record.hasArgList() || record.getExpression()->getNumElements() != 0)
    return false;
  if (const auto *number = llvm::dyn_cast<llvm::ConstantInt>(record.getValue()))
    return number->getValue().isIntN(32);
  const auto *extension = llvm::dyn_cast<llvm::ZExtInst>(record.getValue());
  return extension && extension->getSrcTy()->isIntegerTy() &&
         extension->getSrcTy()->getIntegerBitWidth() <= 32;
}

bool is_never_in_memory(const DbgVariableRecord &record) {
  return record.isDbgValue() &&
         llvm::none_of(record.getExpression()->expr_ops(),
                       [](llvm::DIExpression::ExprOperand op) {
                         return op.getOp() == DW_OP_deref || op.getOp() == DW_OP_deref_size;
                       }) &&
         llvm::none_of(record.location_ops(), [](const llvm::Value *value) {
           const auto *argument = llvm::dyn_cast<llvm::Argument>(value);
           return argument && argument->hasPassPointeeByValueCopyAttr();
         });
}

using Place = std::pair<Cell, int64_t>;

/// For each place in which the caller may have put an argument, when it stops holding that.
struct Reuses {
  explicit Reuses(const Machine &machine) {
    const llvm::MachineFunction &function = machine.function;
    const llvm::MachineFrameInfo &frame = function.getFrameInfo();
    auto place_of = [&](int index) {
      llvm::Register base;
      llvm::StackOffset offset =
          function.getSubtarget().getFrameLowering()->getFrameIndexReference(function, index, base);
      return Place(machine.cells.of_register(base), offset.getFixed());
    };
    for (int index : llvm::seq(frame.getObjectIndexBegin(), 0))
      if (!frame.isDeadObjectIndex(index) && frame.isAliasedObjectIndex(index))
        at_any_time.insert(place_of(index));
    for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions))
      for (const llvm::MachineMemOperand *access : instruction->memoperands())
        if (auto *object =
                llvm::dyn_cast_or_null<llvm::FixedStackPseudoSourceValue>(access->getPseudoValue());
            object && access->isStore() && frame.isFixedObjectIndex(object->getFrameIndex()) &&
            !frame.isSpillSlotObjectIndex(object->getFrameIndex()))
          by_stores[place_of(object->getFrameIndex())].push_back(step);
  }

  /// The program has the address of these.
  llvm::SmallDenseSet<Place> at_any_time;
  llvm::SmallDenseMap<Place, llvm::SmallVector<Step, 2>> by_stores;
};

} // namespace

void restore_zero_extensions(const Machine &machine, const Variables &variables,
                             Assignments &assignments) {
  if (machine.target.upper_half != Upper::sign || machine.address_bits != 64)
    return;
  auto is_extended = test_records(machine, is_zero_extended_if_plain);
  for (Assignment &assignment : assignments.all) {
    const VariableInfo &variable = variables[assignment.variable];
    if (assignment.form == none || variable.bits != 64 ||
        !assignments.forms[assignment.form].is_plain() ||
        !is_extended.lookup(llvm::DebugVariableAggregate(variable.identity)))
      continue;
    Form form = assignments.forms[assignment.form];
    form.ops.append(
        {DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_LLVM_convert, 64, DW_ATE_unsigned});
    assignment.form = assignments.forms.intern(std::move(form));
  }
}

void withdraw_reused_arguments(const Machine &machine, const Variables &variables,
                               Assignments &assignments, std::vector<Assignment> &added) {
  Reuses reuses(machine);
  if (reuses.at_any_time.empty() && reuses.by_stores.empty())
    return;
  auto is_value = test_records(machine, is_never_in_memory);
  llvm::DenseSet<std::pair<Variable, Step>> ended;
  for (Assignment &assignment : assignments.all) {
    if (assignment.form == none || !assignments.forms[assignment.form].reads_memory() ||
        !is_value.lookup(llvm::DebugVariableAggregate(variables[assignment.variable].identity)))
      continue;
    for (Form::Operand operand : assignments.forms[assignment.form].operands) {
      Place place = {operand.frame_base, operand.frame_offset};
      if (operand.frame_base == none)
        continue;
      if (reuses.at_any_time.contains(place))
        assignment.form = none;
      for (Step store : reuses.by_stores.lookup(place))
        if (store >= assignment.step &&
            store + 1 < machine.graph.nodes[machine.graph.node_of_step[store]].end &&
            ended.insert({assignment.variable, store}).second)
          added.push_back({.step = store + 1, .variable = assignment.variable});
    }
  }
}

} // namespace dwarfcov
