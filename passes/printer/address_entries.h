// Replaces the placeholders of variables/address_constants.h in the entries of variables.
#pragma once

#include "passes/variables/address_constants.h"

#include "llvm/Support/Allocator.h"

namespace llvm {
class AsmPrinter;
class DIE;
class DISubprogram;
class DwarfCompileUnit;
} // namespace llvm

namespace dwarfcov {

/// Visits the entries of a function's variables that have a number for their DW_AT_const_value.
void for_each_constant_variable(llvm::DwarfCompileUnit &unit, const llvm::DISubprogram &subprogram,
                                llvm::function_ref<void(llvm::DIE &, uint64_t)> visit);

/// Call this before the writer lays out the module's entries. `memory` must outlast those.
void write_addresses(llvm::AsmPrinter &printer, const llvm::DISubprogram &subprogram,
                     const AddressConstants &addresses, llvm::BumpPtrAllocator &memory);

} // namespace dwarfcov
