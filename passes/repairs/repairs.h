// Corrects the assignments that `best` starts from, where the back end has made them wrong.
//
// Two faults need no step of their own: Cursor::reach never addresses a slot outside the life of
// its frame, and reading a record restores the dereference that spilling leaves out.
#pragma once

#include "passes/variables/assignments.h"

namespace dwarfcov {

void repair_assignments(Machine &machine, Variables &variables, const Notes &notes,
                        Assignments &assignments);

} // namespace dwarfcov
