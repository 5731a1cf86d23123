#include "passes/repairs/withdrawals.h"

#include "passes/repairs/notes.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DIExpression;

/// The values whose upper half is not what the IR computed.
class Taint {
public:
  explicit Taint(const Machine &machine) : machine(machine), is_tainted(machine.values.size()) {}

  bool has(Term term) const { return is_tainted[term.value]; }

  bool add(Term term) {
    if (term.is_constant() || has(term))
      return false;
    is_tainted[term.value] = true;
    return true;
  }

  void spread() {
    for (bool changed = true; changed;) {
      changed = false;
      for (Value value : llvm::seq<Value>(is_tainted.size())) {
        const Definition &definition = machine.values[value];
        if (definition.kind != Definition::Kind::extension &&
            (has(definition.left) || has(definition.right)))
          changed |= add({value});
      }
      for (NodeId node : machine.graph.order)
        for (const Numbering::Phi &phi : machine.numbering.phis(node))
          for (NodeId from : machine.graph.nodes[node].predecessors)
            if (has(machine.numbering.at_end(from, phi.cell)))
              changed |= add(machine.numbering.at_start(phi));
    }
  }

private:
  const Machine &machine;
  std::vector<bool> is_tainted;
};

/// The operations whose low 32 bits do not depend on the width at which they run.
bool is_modular(Operation operation) {
  using enum Operation;
  return llvm::is_contained({add, subtract, multiply, shift_left}, operation);
}

/// The width of what a record's expression computes, or 0 if that is no integer.
uint64_t result_bits(const llvm::DbgVariableRecord &record) {
  if (record.isKillLocation() || record.isDbgDeclare() || record.getNumVariableLocationOps() == 0 ||
      !record.getVariableLocationOp(0)->getType()->isIntegerTy())
    return 0;
  uint64_t bits = record.getVariableLocationOp(0)->getType()->getIntegerBitWidth();
  for (DIExpression::ExprOperand op : record.getExpression()->expr_ops()) {
    if (op.getOp() == DW_OP_LLVM_convert)
      bits = op.getArg(0);
    else if (op.getOp() >= DW_OP_eq && op.getOp() <= DW_OP_ne)
      bits = 1;
    else if (op.getOp() == DW_OP_deref || op.getOp() == DW_OP_LLVM_extract_bits_sext ||
             op.getOp() == DW_OP_LLVM_extract_bits_zext)
      return 0;
  }
  return bits;
}

/// One fragment with a wider value is in order: its low bits are meant. Several of one variable at
/// one place are the parts of one store, and all but the lowest lack their shift.
void list_fragments(const llvm::Instruction &instruction,
                    llvm::DenseMap<llvm::DebugVariable, bool> &is_miscut) {
  std::optional<llvm::DebugVariable> last_wide;
  for (const llvm::DbgVariableRecord &record :
       llvm::filterDbgVars(instruction.getDbgRecordRange())) {
    std::optional<DIExpression::FragmentInfo> fragment = record.getFragment();
    if (!fragment)
      continue;
    llvm::DebugVariable identity(&record);
    uint64_t bits = result_bits(record);
    bool is_wide = bits > fragment->SizeInBits;
    is_miscut[identity] |=
        is_wide && fragment->OffsetInBits % bits != 0 && last_wide && !(*last_wide == identity) &&
        llvm::DebugVariableAggregate(*last_wide) == llvm::DebugVariableAggregate(identity);
    if (is_wide)
      last_wide = identity;
  }
}

/// Whether the form gives the upper half of its result when given those of its operands.
bool works_on_halves(const Form &form) {
  if (form.is_memory || form.operands.empty())
    return true;
  for (DIExpression::expr_op_iterator op(form.ops.begin()); op.getBase() != form.ops.end(); ++op)
    if (!llvm::is_contained<uint64_t>({DW_OP_LLVM_arg, DW_OP_and, DW_OP_or, DW_OP_xor},
                                      op->getOp()))
      return false;
  return true;
}

} // namespace

void withdraw_narrowed_values(const Machine &machine, const Variables &variables,
                              const Notes &notes, Assignments &assignments) {
  if (notes.opcodes.empty())
    return;
  llvm::DenseSet<const llvm::DILocation *> wide_operations;
  for (const llvm::Instruction &instruction : llvm::instructions(machine.function.getFunction()))
    if (instruction.isBinaryOp() && instruction.getType()->isIntegerTy(64) &&
        instruction.isUsedByMetadata() && instruction.getDebugLoc())
      wide_operations.insert(instruction.getDebugLoc());

  Taint taint(machine);
  for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions)) {
    const Semantics *now = machine.target.semantics(instruction->getOpcode());
    const Semantics *before = machine.target.semantics(notes.opcodes.lookup(instruction));
    if (!now || !before || now->operation != before->operation)
      continue;
    // Instruction selection narrows too, so for an operation that the IR has we go by the IR.
    bool has_changed =
        is_modular(now->operation) && wide_operations.contains(instruction->getDebugLoc())
            ? now->upper == Upper::sign
            : now->upper != before->upper;
    for (unsigned index : machine.effects.indices(step, step + 1))
      // Adding a constant makes no new value, and the old one is sound.
      if (Term result = machine.numbering.after_effect(index); has_changed && result.offset == 0)
        taint.add(result);
  }
  taint.spread();

  for (Assignment &assignment : assignments.all) {
    if (assignment.form == none)
      continue;
    const Form &form = assignments.forms[assignment.form];
    if ((form.is_memory || variables[assignment.variable].bits > 32) &&
        llvm::any_of(assignment.operands,
                     [&](const Assignment::Operand &operand) { return taint.has(operand.term); }) &&
        // A conversion from 32 bits or fewer never looks at the upper half.
        !(form.operands.size() == 1 && form.ops.size() > 3 && form.ops[2] == DW_OP_LLVM_convert &&
          form.ops[3] <= 32))
      assignment.form = none;
  }
}

void withdraw_miscut_fragments(const Machine &machine, const Variables &variables,
                               Assignments &assignments) {
  if (llvm::none_of(llvm::seq(variables.size()), [&](Variable variable) {
        return variables[variable].identity.getFragmentOrDefault().OffsetInBits > 0;
      }))
    return;

  llvm::DenseMap<llvm::DebugVariable, bool> is_miscut;
  for (const llvm::Instruction &instruction : llvm::instructions(machine.function.getFunction()))
    list_fragments(instruction, is_miscut);

  for (Assignment &assignment : assignments.all) {
    const llvm::DebugVariable &identity = variables[assignment.variable].identity;
    if (assignment.form == none || identity.getFragmentOrDefault().OffsetInBits == 0)
      continue;
    // The other fragments are the back end's, for values that take several registers.
    const Form &form = assignments.forms[assignment.form];
    auto found = is_miscut.find(identity);
    if (found == is_miscut.end() ? !works_on_halves(form) : found->second && !form.is_memory)
      assignment.form = none;
  }
}

} // namespace dwarfcov
