// Instruction selection can put a record after calls that the source makes after the assignment.
// During those calls the variable shows its old value:
//
//   v = a + 4; f(); g();   ->   call f; call g; add x1, x19, 4; v = x1
//
// We note such records just after selection. `best` then assigns the same value at the first of the
// calls, and shows it as soon as it can be had: here at once, as x19 + 4. If we cannot tell which
// assignment the record has become, the variable has no value until that comes.
#pragma once

#include "passes/variables/assignments.h"

namespace dwarfcov {

class SteadyVariables;

void advance_late_records(Machine &machine, Variables &variables, const SteadyVariables &steady,
                          const Notes &notes, const Assignments &assignments,
                          std::vector<Assignment> &added);

} // namespace dwarfcov
