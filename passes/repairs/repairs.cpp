// The order in which the repairs run.
#include "passes/repairs/repairs.h"

#include "passes/variables/shadows.h"

namespace dwarfcov {
namespace {

/// Drops what LLVM says of the variables that have a shadow. Where both have a home, it is the
/// same.
void hide_shadowed(const Machine &machine, const Variables &variables,
                   const llvm::DenseSet<VariableInstance> &shadowed, Assignments &assignments) {
  std::erase_if(assignments.all, [&](const Assignment &assignment) {
    const llvm::DebugVariable &identity = variables[assignment.variable].identity;
    return shadowed.contains({identity.getVariable(), identity.getInlinedAt()});
  });
  for (auto [variable, inlined_at] : shadowed)
    assignments.tracked_homes.insert({variable, std::nullopt, inlined_at});
  for (const llvm::MachineFunction::VariableDbgInfo &home : machine.function.getVariableDbgInfo())
    if (home.Var && is_shadow(home.Var))
      assignments.tracked_homes.erase(
          {source_variable(home.Var), std::nullopt, home.Loc->getInlinedAt()});
}

} // namespace

void repair_assignments(Machine &machine, Variables &variables, const CodeHistory &history,
                        Assignments &assignments, bool may_add_lists) {
  if (!history.ir)
    history.ir = std::make_shared<IrRecords>(machine);
  hide_shadowed(machine, variables, history.ir->shadowed, assignments);
  RepairContext context = {machine, variables, history, *history.ir, assignments};
  restore_emptied_records(context);
  restore_zero_extensions(context);
  withdraw_ambiguous_comparisons(context);
  machine.target.architecture->repair_assignments(context);
  withdraw_truncated_values(context);
  withdraw_miscut_fragments(context);
  withdraw_reused_arguments(context);
  start_arguments_at_entry(context);
  if (may_add_lists && machine.target.architecture->is_known())
    track_stack_homes(context);
  advance_late_records(context);
  context.merge_added();
}

void RepairContext::merge_added() {
  // A withdrawal sorts last among the assignments of its step, and so takes effect.
  std::ranges::sort(added, {}, [](const Assignment &each) {
    return std::tuple(each.step, each.form, each.variable);
  });
  std::vector<Assignment> merged;
  merged.reserve(assignments.all.size() + added.size());
  std::ranges::merge(assignments.all, added, std::back_inserter(merged), {}, &Assignment::step,
                     &Assignment::step);
  assignments.all = std::move(merged);
  added.clear();
}

} // namespace dwarfcov
