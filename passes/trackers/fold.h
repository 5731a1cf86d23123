// Turns a record's expression into one term, so that it can be found in a cell, joined with other
// assignments, and recomputed from whatever is left.
//
//   arg 0, plus_uconst 4, convert 32 signed, convert 64 signed   ->   sign_extend(v + 4, 32)
//
// The optimizer writes these expressions as if they ran at the width of the instructions that they
// replace, but a debugger runs them at the width of an address. A term has the meaning that was
// intended: before a shift, division or comparison, the operands are extended.
#pragma once

#include "passes/variables/assignments.h"

namespace dwarfcov {

/// The term whose low `bits` the expression computes, unless it uses an operator that terms lack.
std::optional<Term> fold(Machine &machine, const Form &form, const Assignment &assignment,
                         unsigned bits);

/// Whether two assignments give a variable of so many bits one value.
bool assign_same_value(Machine &machine, const Assignments &assignments, const Assignment &one,
                       const Assignment &other, unsigned bits);

} // namespace dwarfcov
