// Replaces the placeholders of variables/address_constants.h in the entries of variables.
#pragma once

#include "passes/variables/address_constants.h"

#include "llvm/Support/Allocator.h"

namespace llvm {
class AsmPrinter;
class DISubprogram;
} // namespace llvm

namespace dwarfcov {

/// Call this before the writer lays out the module's entries. `memory` must outlast those.
void write_addresses(llvm::AsmPrinter &printer, const llvm::DISubprogram &subprogram,
                     const AddressConstants &addresses, llvm::BumpPtrAllocator &memory);

} // namespace dwarfcov
