// Corrects the assignments that `best` starts from, where an earlier pass has made them wrong.
// Each repair is described where it is defined, and repairs.cpp runs them in order.
//
// Two faults need no repair of their own: Cursor::reach never addresses a slot outside the life of
// its frame, and reading a record restores the dereference that spilling leaves out.
#pragma once

#include "passes/repairs/ir_records.h"
#include "passes/variables/assignments.h"

namespace dwarfcov {

/// What the repairs of one function work on.
struct RepairContext {
  Machine &machine;
  Variables &variables;
  const CodeHistory &history;
  const IrRecords &ir;
  Assignments &assignments;
  /// New assignments, in any order. They are merged into `assignments` after the last repair.
  std::vector<Assignment> added = {};

  /// Moves `added` into `assignments`, where later repairs see them.
  void merge_added();

  /// Makes each assignment for which `is_wrong(assignment, form)` holds give no value.
  template <class Predicate> void withdraw_if(Predicate is_wrong) {
    for (Assignment &assignment : assignments.all)
      if (assignment.form != none && is_wrong(assignment, assignments.forms[assignment.form]))
        assignment.form = none;
  }
};

/// Unless `may_add_lists`, a variable that LLVM gives one stack address keeps that.
void repair_assignments(Machine &machine, Variables &variables, const CodeHistory &history,
                        Assignments &assignments, bool may_add_lists);

// single_value_variables.cpp
void restore_emptied_records(RepairContext &context);
// selection_faults.cpp
void restore_zero_extensions(RepairContext &context);
void withdraw_reused_arguments(RepairContext &context);
// withdrawals.cpp
void withdraw_ambiguous_comparisons(RepairContext &context);
void withdraw_truncated_values(RepairContext &context);
void withdraw_miscut_fragments(RepairContext &context);
// stack_variables.cpp
void start_arguments_at_entry(RepairContext &context);
void track_stack_homes(RepairContext &context);
// late_records.cpp
void advance_late_records(RepairContext &context);

} // namespace dwarfcov
