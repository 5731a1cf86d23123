// Opens all the debug info of one object, however it is packaged: in the object or a separate file,
// with a dwz common file, in .dwo files or in a package.
#pragma once

#include "metrics/dwarf/debug_file.h"
#include "metrics/object/debug_file_search.h"

namespace dwarfcov {

class DebugInfo {
public:
  /// What is missing or corrupt in only some units adds to problems(); anything worse throws.
  DebugInfo(Object object, const SearchPaths &search, unsigned threads,
            Loading loading = Loading::whole);

  /// Returns the main file if it is being streamed. Until finish(), units() is then empty.
  DebugFile *streamed_file() { return main && main->is_streamed() ? main.get() : nullptr; }
  /// Waits for the streamed file, and throws if it is corrupt. Call this once for such a file.
  void finish();

  const Object &binary() const { return stripped ? *stripped : main->object(); }
  /// Returns the file that holds .debug_info, or null if there is no debug info at all.
  const DebugFile *main_file() const { return main.get(); }
  const CodeMap &code() const { return code_map; }
  /// The readable compile units. A split unit stands in for its skeleton.
  const std::vector<const Unit *> &units() const { return compile_units; }
  const std::vector<std::string> &problems() const { return found_problems; }

  /// Calls `visit(unit, index, worker)` for each of units(), on several threads. Returns the errors
  /// of those that could not be read, each with the name of its unit.
  template <typename Visit>
  [[nodiscard]] std::vector<std::string> for_each_unit(unsigned threads, Visit visit) const {
    return run_jobs(compile_units.size(), threads, [&](size_t index, unsigned worker) {
      const Unit &unit = *compile_units[index];
      within_unit(unit, [&] { visit(unit, index, worker); });
    });
  }

private:
  void open_split_units(const std::vector<Unit *> &skeletons);
  std::unique_ptr<DebugFile> open_split_file(const Unit &skeleton) const;

  SearchPaths search;
  unsigned threads;
  CodeMap code_map;
  /// This holds the binary if its debug info is in another file.
  std::optional<Object> stripped;
  std::unique_ptr<DebugFile> common, main, package;
  std::vector<std::unique_ptr<DebugFile>> split_files;
  std::deque<Unit> repeated_units;
  std::vector<const Unit *> compile_units;
  std::vector<std::string> found_problems;
};

} // namespace dwarfcov
