// Loads an object's DWARF sections as plain bytes: decompressed, joined if several have one name,
// and relocated. After this the reader need not know the object's format.
#pragma once

#include "metrics/object/code_map.h"
#include "metrics/object/input.h"
#include "metrics/object/streamed_section.h"

#include <array>

namespace dwarfcov {

enum class Section {
  info,
  types,
  abbrev,
  str,
  str_offsets,
  line,
  line_str,
  loc,
  loclists,
  ranges,
  rnglists,
  addr,
  cu_index,
  tu_index,
  count,
};

struct Sections {
  std::array<llvm::StringRef, static_cast<size_t>(Section::count)> bytes;

  llvm::StringRef &operator[](Section section) { return bytes[static_cast<size_t>(section)]; }
  llvm::StringRef operator[](Section section) const { return bytes[static_cast<size_t>(section)]; }
};

/// Selects one of an object's two sets of sections: .debug_info and so on, or .debug_info.dwo.
enum class SectionSet { main, split };

bool has_debug_info(const llvm::object::ObjectFile &file, SectionSet set);

/// Whether loading may return while .debug_info is still being inflated. It does so only for a
/// linked file whose .debug_info is compressed with zlib, and only with more than one thread.
enum class Loading { whole, streamed };

struct LoadedSections {
  /// The sections point into `memory` or into the object.
  Sections sections;
  std::vector<std::shared_ptr<char>> memory;
  /// If this is set, it is still filling .debug_info.
  std::unique_ptr<StreamedSection> info_stream;
};

LoadedSections load_sections(const Object &object, SectionSet set, unsigned threads,
                             Loading loading);

} // namespace dwarfcov
