// Counts where `best` falls short of the ceiling, at which a variable has a location wherever every
// path has assigned it one. Each pair of a variable and an instruction under it is one of:
//
//   shown         it has a location
//   withdrawn     a repair has found its assignment wrong
//   at a join     the paths bring different values, and no one cell holds them all
//   overwritten   we know its value, but no cell holds that or anything that it follows from
#pragma once

#include "passes/variables/assignments.h"

namespace dwarfcov {

/// Prints the four counts to standard error, as a line that starts with "dwarfcov-losses".
void print_losses(Machine &machine, const Variables &variables, const Assignments &given,
                  const Assignments &repaired);

} // namespace dwarfcov
