// Repairs records that instruction selection has put after calls which the source makes after the
// assignment. During those calls the variable shows its old value:
//
//   v = a + 4; f(); g();   ->   call f; call g; add x1, x19, 4; v = x1
//
// CodeHistory lists such records. `best` assigns the same value at the first of the calls, and
// shows it as soon as it can be had: here at once, as x19 + 4. If we cannot tell which assignment
// the record has become, the variable has no value until that comes.
#include "passes/repairs/repairs.h"
#include "passes/trackers/fold.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

/// Finds the assignment that a late record has become. It is what `variable` is assigned from
/// `last_call` to the next call, if that is one value: the allocator may restate the old one there.
const Assignment *find_late(Machine &machine, const Assignments &assignments, Variable variable,
                            unsigned bits, Step first_call, const MachineInstr *last_call) {
  const auto &code = machine.graph.instructions;
  Step end = machine.graph.nodes[machine.graph.node_of_step[first_call]].end;
  Node stretch = {.begin = first_call};
  while (stretch.begin < end && code[stretch.begin] != last_call)
    ++stretch.begin;
  if (stretch.begin == end || !last_call->isCall())
    return nullptr;
  stretch.end = ++stretch.begin;
  while (stretch.end < end && !code[stretch.end]->isCall())
    ++stretch.end;

  const Assignment *late = nullptr;
  for (const Assignment &assignment : assignments.in(stretch)) {
    if (assignment.variable != variable)
      continue;
    if (assignment.form == none || assignments.forms[assignment.form].reads_memory() ||
        (late && !assign_same_value(machine, assignments, *late, assignment, bits)))
      return nullptr;
    late = &assignment;
  }
  return late;
}

} // namespace

void advance_late_records(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  if (history.late_records.empty())
    return;
  for (auto [step, call] : llvm::enumerate(machine.graph.instructions)) {
    auto found = history.late_records.find(call);
    if (found == history.late_records.end() || !call->isCall() ||
        machine.graph.nodes[machine.graph.node_of_step[step]].rank == none)
      continue;
    for (const CodeHistory::LateRecord &saved : found->second) {
      Variable variable = variables.add(saved.variable, saved.expression, saved.location);
      if (variable == none || saved.call_location != call->getDebugLoc())
        continue;
      const Assignment *late = saved.last_call
                                   ? find_late(machine, assignments, variable,
                                               variables[variable].bits, step, saved.last_call)
                                   : nullptr;
      if (late)
        added.push_back({Step(step), variable, late->form, late->operands, /*is_repeat=*/true});
      else if (!ir.single_record_of(variables[variable]))
        added.push_back({.step = Step(step), .variable = variable});
    }
  }
}

} // namespace dwarfcov
