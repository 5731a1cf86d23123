// LLVM's iterators trust an ELF relocation section's header. They divide by its size of an entry,
// allocate whatever a CREL section claims, and give one blank relocation for a damaged one.
#pragma once

#include "llvm/Object/ObjectFile.h"

namespace dwarfcov {

/// Refuses an ELF file with a damaged relocation section. Other formats pass.
void check_elf_relocations(const llvm::object::ObjectFile &file);

} // namespace dwarfcov
