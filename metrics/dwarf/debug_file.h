// Finds the DWARF units of one file: a binary, a .dwo file, a package or a dwz common file.
//
// If .debug_info is streamed, its units are found as they are asked for, by any number of threads.
// A reference to a later unit then waits until that one is inflated.
#pragma once

#include "metrics/dwarf/unit.h"

#include <deque>
#include <map>
#include <memory_resource>
#include <mutex>
#include <unordered_map>

namespace dwarfcov {

class DebugFile {
public:
  /// Reads headers, abbreviations and root entries. `common` may be null, and must outlive this.
  /// A unit that cannot be read adds to problems(); anything worse throws.
  DebugFile(Object object, SectionSet set, DebugFile *common, unsigned threads,
            Loading loading = Loading::whole);

  const Object &object() const { return source; }
  const Sections &sections() const { return loaded.sections; }

  bool is_streamed() const { return loaded.info_stream != nullptr; }
  /// Returns a unit of .debug_info, which may be unreadable, or null past the last.
  const Unit *info_unit(size_t index);
  /// Waits for a streamed section, and throws if it is corrupt. The next two need this done.
  void finish();
  std::pmr::deque<Unit> &units() { return all_units; }
  std::vector<std::string> problems() const;

  DebugFile &common_file() const;
  /// `info` is the part of .debug_info that `offset` counts from.
  EntryRef entry_at(llvm::StringRef info, uint64_t offset);
  EntryRef type_with_signature(uint64_t signature);
  /// Returns null if the file has no split unit with this id.
  Unit *split_unit(uint64_t id);

private:
  /// A table's place, and the sizes that its forms have.
  using TableKey = std::tuple<const char *, uint64_t, uint16_t, uint8_t, uint8_t>;
  struct Table {
    Abbreviations abbreviations;
    bool is_readable = false;
  };

  llvm::ArrayRef<Unit *> known_info_units() const { return {info_units.data(), known_count}; }
  bool read_more_units();
  bool read_header_at(Section section, uint64_t &offset);
  void apply_package_index(Section index, Section indexed);
  void read_roots(unsigned threads);

  Object source;
  SectionSet set;
  LoadedSections loaded;
  DebugFile *common;
  unsigned threads;

  /// The first `known_count` of these have their roots read, and any thread may use them without
  /// the lock. So the vector never moves while the section is streamed.
  std::vector<Unit *> info_units;
  std::atomic<size_t> known_count = 0;
  std::atomic<bool> is_finished = false;

  /// This guards all that follows, until the file is finished.
  std::mutex mutex;
  /// A C library has thousands of small units, which are freed fastest all at once.
  std::pmr::monotonic_buffer_resource memory;
  std::vector<llvm::BumpPtrAllocator> table_memory_by_thread;
  /// The units of .debug_info come first, in order, and then those of .debug_types.
  std::pmr::deque<Unit> all_units{&memory};
  size_t roots_read = 0;
  uint64_t next_info_offset = 0;
  std::pmr::map<TableKey, Table> tables{&memory};
  std::unordered_map<uint64_t, Unit *> type_units, split_units;
  std::vector<std::string> header_problems, table_problems, root_problems;
};

/// Names a unit for a message, as in "unit at 0x4b (main.c)".
std::string describe_unit(const Unit &unit);

/// Runs `step`, and puts the unit's name in front of the cause if it throws.
template <typename Step> void within_unit(const Unit &unit, Step step) {
  try {
    step();
  } catch (const ReadError &failure) {
    throw_error(describe_unit(unit) + ": " + failure.what());
  }
}

} // namespace dwarfcov
