// Says what a variable holds where paths join, when LLVM's records leave that open.
#pragma once

#include "passes/optimizer/corrections.h"

namespace dwarfcov {

/// A pass drops the records of a block that it empties, speculates or folds into another. Where no
/// later record corrects that, the variable goes on showing its earlier value:
///
///   columns = 80;  if (wide) columns = 132;  show(1);      with the branch gone, 80 at the call
///
/// Call this before such a pass. It adds records at the join after each block that is light enough.
Corrections restate_after_light_blocks(llvm::Function &function);

/// A pass that copies a block makes phis for its values, but no records for those.
Corrections restate_at_phis(llvm::Function &function);

/// Once a coroutine is split, each place where it resumes is a start that no record precedes.
Corrections restate_after_suspensions(llvm::Function &function);

} // namespace dwarfcov
