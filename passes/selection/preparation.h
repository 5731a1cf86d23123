// Restates the records that instruction selection or the DWARF writer would lose or get wrong.
#pragma once

#include "passes/optimizer/corrections.h"
#include "passes/variables/address_constants.h"

namespace dwarfcov {

void prepare_for_selection(llvm::Function &function, AddressConstants &addresses);

} // namespace dwarfcov
