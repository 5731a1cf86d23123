// Restates the records that instruction selection or the DWARF writer would lose or get wrong.
#pragma once

#include "passes/optimizer/corrections.h"

namespace dwarfcov {

void prepare_for_selection(llvm::Function &function);

} // namespace dwarfcov
