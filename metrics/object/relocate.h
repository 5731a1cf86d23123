// Applies the relocations of an ELF or COFF object's debug sections, once, as a linker would.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/Object/ObjectFile.h"

namespace dwarfcov {

struct PlacedSection {
  llvm::MutableArrayRef<char> bytes;
  /// The offset in the joined section, which all input sections of this name make up.
  uint64_t offset = 0;
};

/// The keys are section indexes.
using PlacedSections = llvm::DenseMap<uint64_t, PlacedSection>;

void relocate(const llvm::object::ObjectFile &file, const PlacedSections &pieces);

} // namespace dwarfcov
