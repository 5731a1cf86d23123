// Finds the DWARF units of one file: a binary, a .dwo file, a package or a dwz common file.
#pragma once

#include "metrics/dwarf/unit.h"

#include <deque>
#include <unordered_map>

namespace dwarfcov {

class DebugFile {
public:
  /// Reads headers, abbreviations and root entries. `common` may be null, and must outlive this.
  /// A unit that cannot be read adds to problems(); anything worse throws.
  DebugFile(Object object, SectionSet set, const DebugFile *common, unsigned threads);

  const Object &object() const { return source; }
  const Sections &sections() const { return loaded.sections; }
  llvm::MutableArrayRef<Unit> units() { return all_units; }
  const std::vector<std::string> &problems() const { return unit_problems; }

  const DebugFile &common_file() const;
  /// `info` is the part of .debug_info that `offset` counts from.
  EntryRef entry_at(llvm::StringRef info, uint64_t offset) const;
  EntryRef type_with_signature(uint64_t signature) const;
  /// Returns null if the file has no split unit with this id.
  Unit *split_unit(uint64_t id);

private:
  void read_headers(Section section, SectionSet set);
  void apply_package_index(Section index, Section indexed);
  void read_roots(unsigned threads);

  Object source;
  LoadedSections loaded;
  const DebugFile *common;
  /// The units of .debug_info come first, in order, and then those of .debug_types.
  std::vector<Unit> all_units;
  size_t info_unit_count = 0;
  std::deque<Abbreviations> tables;
  std::unordered_map<uint64_t, Unit *> type_units, split_units;
  std::vector<std::string> unit_problems;
};

/// Names a unit for a message, as in "unit at 0x4b (main.c)".
std::string describe_unit(const Unit &unit);

} // namespace dwarfcov
