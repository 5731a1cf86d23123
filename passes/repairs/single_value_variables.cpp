// A single-value variable is one whose records in the IR all say the same, as those of most inlined
// parameters do.
//
// The back end empties a record whose value no instruction still needs. For such a variable we
// know what that record said, and the value may well be somewhere:
//
//   id = w0 ... id = nothing             ->   the first assignment stands
//   key = w0 ... inlined id = nothing    ->   id = what w0 held, if both name one argument
//   n = nothing ... n = w0 + 4           ->   both say w0 + 4
//
// A parameter has that value in all of its scope, also where a pass has put code before the record.
#include "passes/repairs/repairs.h"
#include "passes/trackers/fold.h"
#include "passes/variables/shadows.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DbgVariableRecord;

/// The term that an IR value has in the machine code, and how many of its bits are known.
struct KnownTerm {
  Term term;
  unsigned bits = 0;
};
using KnownValues = llvm::DenseMap<const llvm::Value *, KnownTerm>;

/// A single-value variable that simply is an argument tells where that argument arrives.
KnownValues find_arguments(const Machine &machine, const Variables &variables, const IrRecords &ir,
                           const Assignments &assignments) {
  KnownValues known;
  for (const Assignment &assignment : assignments.in(machine.graph.nodes[1])) {
    const DbgVariableRecord *record = ir.single_record_of(variables[assignment.variable]);
    if (!record || record->hasArgList() || record->getExpression()->getNumElements() != 0 ||
        !llvm::isa<llvm::Argument>(record->getValue()) || assignment.form == none ||
        !assignments.forms[assignment.form].is_plain())
      continue;
    unsigned bits = assignments.forms[assignment.form].operands[0].bits;
    Term term = machine.values.narrow(assignment.operands[0].term, bits);
    if (term.offset == 0 && machine.entry_cell(term.value) != none)
      known.try_emplace(record->getValue(), KnownTerm{term, bits});
  }
  return known;
}

/// The form of a record that computes a value from its one operand.
std::optional<Form> form_of(const DbgVariableRecord &record, unsigned bits) {
  Form form = {false, {DW_OP_LLVM_arg, 0}, {{bits}}};
  bool is_value = false;
  for (Operator op : record.getExpression()->expr_ops()) {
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

/// For each single-value variable, an assignment with which all its others agree.
llvm::MapVector<Variable, Assignment> find_agreed_values(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  llvm::MapVector<Variable, Assignment> agreed;
  llvm::DenseSet<Variable> disputed;
  for (const Assignment &assignment : assignments.all) {
    const DbgVariableRecord *record = ir.single_record_of(variables[assignment.variable]);
    if (!record)
      continue;
    if (assignment.form == none) {
      // In each copy of its block a phi is another value, so the one that is left proves nothing.
      if (llvm::any_of(record->location_ops(), llvm::IsaPred<llvm::PHINode>))
        disputed.insert(assignment.variable);
      continue;
    }
    const Assignment &first = agreed.try_emplace(assignment.variable, assignment).first->second;
    if (assignments.forms[assignment.form].reads_memory() ||
        !assign_same_value(machine, assignments, first, assignment,
                           variables[assignment.variable].bits))
      disputed.insert(assignment.variable);
  }
  agreed.remove_if([&](const auto &entry) { return disputed.contains(entry.first); });
  return agreed;
}

/// Repeats the assignment of an inlined parameter wherever a node enters its scope.
void spread_over_scope(RepairContext &context, Assignment assignment) {
  const FlowGraph &graph = context.machine.graph;
  assignment.is_repeat = true;
  for (auto [first, last] : context.variables.scope_of(assignment.variable).ranges) {
    for (NodeId id : llvm::seq_inclusive(graph.node_of_step[first], graph.node_of_step[last])) {
      const Node &node = graph.nodes[id];
      auto is_inside = [&](NodeId from) {
        return graph.nodes[from].rank < node.rank &&
               graph.nodes[from].begin < graph.nodes[from].end &&
               context.variables.scope_of(assignment.variable)
                   .meets(graph.nodes[from].begin, graph.nodes[from].end);
      };
      if (node.rank == none || node.begin == node.end ||
          (node.loop == none && llvm::all_of(node.predecessors, is_inside)))
        continue;
      assignment.step = std::max(first, node.begin);
      context.added.push_back(assignment);
    }
  }
}

} // namespace

void restore_emptied_records(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  KnownValues known = find_arguments(machine, variables, ir, assignments);
  const llvm::DataLayout &layout = machine.function.getDataLayout();
  for (Assignment &assignment : assignments.all) {
    const DbgVariableRecord *record =
        assignment.form == none ? ir.single_record_of(variables[assignment.variable]) : nullptr;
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

  llvm::MapVector<Variable, Assignment> agreed = find_agreed_values(context);
  for (Assignment &assignment : assignments.all)
    if (auto *found = agreed.find(assignment.variable);
        assignment.form == none && found != agreed.end())
      assignment = {assignment.step, assignment.variable, found->second.form,
                    found->second.operands};
  std::erase_if(assignments.all, [&](const Assignment &assignment) {
    return assignment.form == none && ir.single_record_of(variables[assignment.variable]);
  });

  for (auto &[variable, assignment] : agreed)
    if (const llvm::DebugVariable &identity = variables[variable].identity;
        identity.getInlinedAt() && source_variable(identity.getVariable())->isParameter())
      spread_over_scope(context, assignment);
  context.merge_added();
}

} // namespace dwarfcov
