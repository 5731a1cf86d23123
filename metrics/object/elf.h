// Access to the parts of an ELF file that LLVM's ObjectFile hides.
#pragma once

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Object/ELFObjectFile.h"

namespace dwarfcov {

/// Calls `visit` with the ELFFile of the right class and byte order, if `file` is ELF at all.
template <typename Visit> void visit_elf(const llvm::object::ObjectFile &file, Visit visit) {
  using namespace llvm::object;
  llvm::TypeSwitch<const ObjectFile *>(&file)
      .Case<ELF32LEObjectFile, ELF32BEObjectFile, ELF64LEObjectFile, ELF64BEObjectFile>(
          [&](const auto *object) { visit(object->getELFFile()); });
}

/// Returns nothing unless the relocation is ELF's and has an addend of its own.
inline std::optional<int64_t> elf_addend(llvm::object::RelocationRef relocation) {
  if (!relocation.getObject()->isELF())
    return std::nullopt;
  return llvm::expectedToOptional(llvm::object::ELFRelocationRef(relocation).getAddend());
}

} // namespace dwarfcov
