// Assignments that an earlier pass has made wrong, and whose right value is lost. `best` shows
// nothing for them.
#pragma once

#include "passes/variables/assignments.h"

namespace dwarfcov {

/// RISC-V narrows or widens an operation if no instruction reads the upper half of its result:
///
///   x20 = ADD x10, x15   ->   x20 = ADDW x10, x15       a 64-bit variable in x20 is now wrong
void withdraw_narrowed_values(const Machine &machine, const Variables &variables,
                              const Notes &notes, Assignments &assignments);

/// The record of a spilled variable may name a slot that holds something of another size:
///
///   fstpl 8(%esp); a float is at esp + 8          x87 has stored it as a double
///   movl %edx, 8(%esp); a u64 is at esp + 8       only its low half is
void withdraw_resized_values(const Machine &machine, const Variables &variables,
                             Assignments &assignments);

/// The record of a deleted comparison says whether it was signed only by the kind of its constant:
///
///   a < b, unsigned   ->   a, b, DW_OP_lt       a debugger compares with the sign
void withdraw_ambiguous_comparisons(Assignments &assignments);

/// Cutting a variable into fragments can leave each with the expression of the whole:
///
///   bits 0 to 63 = x   ->   bits 0 to 7 = x, bits 8 to 15 = x       the second lacks its shift
void withdraw_miscut_fragments(const Machine &machine, const Variables &variables,
                               Assignments &assignments);

} // namespace dwarfcov
