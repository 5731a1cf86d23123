// Applies the relocations of an ELF or COFF object's debug sections, once, as a linker would.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/Object/ObjectFile.h"

namespace dwarfcov {

struct PlacedPiece {
  llvm::MutableArrayRef<char> bytes;
  /// From the start of the section that all pieces of this name make up.
  uint64_t offset = 0;
};

/// By section index.
using PlacedPieces = llvm::DenseMap<uint64_t, PlacedPiece>;

void relocate(const llvm::object::ObjectFile &file, const PlacedPieces &pieces);

} // namespace dwarfcov
