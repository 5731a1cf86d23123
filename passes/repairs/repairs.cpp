// The order in which the repairs run.
#include "passes/repairs/repairs.h"

namespace dwarfcov {

void repair_assignments(Machine &machine, Variables &variables, const CodeHistory &history,
                        Assignments &assignments, bool may_add_lists) {
  RepairContext context = {machine, variables, history, {machine, variables}, assignments};
  restore_emptied_records(context);
  restore_zero_extensions(context);
  withdraw_ambiguous_comparisons(context);
  machine.target.architecture->repair_assignments(context);
  withdraw_truncated_values(context);
  withdraw_miscut_fragments(context);
  withdraw_reused_arguments(context);
  start_stack_arguments_at_entry(context);
  if (may_add_lists && machine.target.architecture->is_known())
    track_stack_homes(context);
  advance_late_records(context);

  // A withdrawal sorts last among the assignments of its step, and so takes effect.
  std::ranges::sort(context.added, {}, [](const Assignment &each) {
    return std::tuple(each.step, each.form, each.variable);
  });
  std::vector<Assignment> merged;
  merged.reserve(assignments.all.size() + context.added.size());
  std::ranges::merge(assignments.all, context.added, std::back_inserter(merged), {},
                     &Assignment::step, &Assignment::step);
  assignments.all = std::move(merged);
}

} // namespace dwarfcov
