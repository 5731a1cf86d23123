// Saves the assignments of a block that is about to lose them.
//
// A pass drops the records of a block that it empties, speculates or folds into another. Where no
// later record corrects that, the variable goes on showing its earlier value:
//
//   columns = 80;  if (wide) columns = 132;  show(1);      with the branch gone, 80 at the call
//
// So before such a pass, we say at the join after each light block what its variables hold there.
#pragma once

#include "passes/optimizer/corrections.h"

namespace dwarfcov {

Corrections restate_after_light_blocks(llvm::Function &function);

} // namespace dwarfcov
