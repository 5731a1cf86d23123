#include "passes/repairs/steady.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DbgVariableRecord;

/// The term that an IR value has in the machine code, and how many of its bits are known.
struct Known {
  Term term;
  unsigned bits = 0;
};
using KnownValues = llvm::DenseMap<const llvm::Value *, Known>;

/// A record's expression less the conversions that cannot change the variable: the low bits of a
/// sum, a product or a mask depend only on the low bits of the operands.
Ops essence_of(const DbgVariableRecord &record) {
  const llvm::DIExpression &expression = *record.getExpression();
  uint64_t bits = record.getFragmentSizeInBits().value_or(UINT64_MAX);
  Ops ops;
  for (llvm::DIExpression::ExprOperand op : expression.expr_ops()) {
    if (op.getOp() == DW_OP_LLVM_convert && op.getArg(0) >= bits)
      continue;
    if (!llvm::is_contained<uint64_t>({DW_OP_LLVM_arg, DW_OP_constu, DW_OP_plus_uconst, DW_OP_plus,
                                       DW_OP_minus, DW_OP_mul, DW_OP_and, DW_OP_or, DW_OP_xor,
                                       DW_OP_stack_value, DW_OP_LLVM_fragment},
                                      op.getOp()))
      return Ops(expression.getElements());
    op.appendToVector(ops);
  }
  return ops;
}

/// A steady variable that simply is an argument tells where that arrives.
KnownValues find_arguments(const Machine &machine, const SteadyVariables &steady,
                           const Assignments &assignments) {
  KnownValues known;
  for (const Assignment &assignment : assignments.in(machine.graph.nodes[1])) {
    const DbgVariableRecord *record = steady.record_of(assignment.variable);
    if (!record || record->hasArgList() || record->getExpression()->getNumElements() != 0 ||
        !llvm::isa<llvm::Argument>(record->getValue()) || assignment.form == none ||
        !assignments.forms[assignment.form].is_plain())
      continue;
    unsigned bits = assignments.forms[assignment.form].operands[0].bits;
    Term term = machine.values.narrow(assignment.operands[0].term, bits);
    if (term.offset == 0 && term.value - machine.numbering.at_entry(0).value < machine.cells.size())
      known.try_emplace(record->getValue(), Known{term, bits});
  }
  return known;
}

/// The form of a record that computes a value from its one operand.
std::optional<Form> form_of(const DbgVariableRecord &record, unsigned bits) {
  Form form = {false, {DW_OP_LLVM_arg, 0}, {{bits}}};
  bool is_value = false;
  for (llvm::DIExpression::ExprOperand op : record.getExpression()->expr_ops()) {
    if (op.getOp() == DW_OP_stack_value)
      is_value = true;
    else if (op.getOp() == DW_OP_LLVM_entry_value || op.getOp() == DW_OP_LLVM_arg)
      return std::nullopt;
    else if (op.getOp() != DW_OP_LLVM_fragment)
      op.appendToVector(form.ops);
  }
  if (form.reads_memory() || (!is_value && !form.is_plain()))
    return std::nullopt;
  return form;
}

} // namespace

SteadyVariables::SteadyVariables(const Machine &machine, const Variables &variables)
    : variables(variables) {
  // There an empty record may mean that the threads of a wave disagree.
  if (machine.target.is_amdgpu)
    return;
  for (const llvm::Instruction &instruction : llvm::instructions(machine.function.getFunction())) {
    for (const DbgVariableRecord &record : llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      const DbgVariableRecord *&first =
          records.try_emplace(llvm::DebugVariable(&record), &record).first->second;
      if (first && (!record.isDbgValue() || record.isKillLocation() ||
                    record.getRawLocation() != first->getRawLocation() ||
                    (record.getExpression() != first->getExpression() &&
                     essence_of(record) != essence_of(*first))))
        first = nullptr;
    }
  }
}

const DbgVariableRecord *SteadyVariables::record_of(Variable variable) const {
  return variables[variable].overlapping.empty() ? records.lookup(variables[variable].identity)
                                                 : nullptr;
}

void restore_emptied_records(const Machine &machine, const Variables &variables,
                             const SteadyVariables &steady, Assignments &assignments) {
  KnownValues known = find_arguments(machine, steady, assignments);
  const llvm::DataLayout &layout = machine.function.getDataLayout();
  for (Assignment &assignment : assignments.all) {
    const DbgVariableRecord *record =
        assignment.form == none ? steady.record_of(assignment.variable) : nullptr;
    auto found = record && !record->hasArgList() ? known.find(record->getValue()) : known.end();
    if (found == known.end() || layout.getTypeSizeInBits(record->getValue()->getType()) !=
                                    llvm::TypeSize::getFixed(found->second.bits))
      continue;
    std::optional<Form> form = form_of(*record, found->second.bits);
    if (!form)
      continue;
    if (unsigned bits = variables[assignment.variable].bits; bits && form->is_plain())
      form->operands[0].bits = std::min(bits, found->second.bits);
    assignment.form = assignments.forms.intern(std::move(*form));
    assignment.operands = {{found->second.term}};
  }
  std::erase_if(assignments.all, [&](const Assignment &assignment) {
    return assignment.form == none && steady.record_of(assignment.variable);
  });
}

} // namespace dwarfcov
