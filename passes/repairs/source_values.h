// Records that instruction selection has made say more than the IR did. We go by the IR.
#pragma once

#include "passes/variables/assignments.h"

namespace dwarfcov {

/// An extension with zeros is dropped if no instruction reads them, which matters on targets that
/// otherwise extend with the sign:
///
///   v = zext(w)   ->   v = $17, which holds w       we show $17 & 0xffffffff
void restore_zero_extensions(const Machine &machine, const Variables &variables,
                             Assignments &assignments);

/// The place in which an argument arrives can become the home of another variable, or take the
/// argument of a tail call:
///
///   v = argument   ->   v = [sp + 32]; [sp + 32] = 7
///
/// We withdraw `v` at the store, or altogether if any store may be the one.
void withdraw_reused_arguments(const Machine &machine, const Variables &variables,
                               Assignments &assignments, std::vector<Assignment> &added);

} // namespace dwarfcov
