// Reads every function of one object, unit by unit and on several threads.
#pragma once

#include "metrics/abi/abi.h"
#include "metrics/dwarf/body_reader.h"
#include "metrics/dwarf/debug_info.h"
#include "metrics/dwarf/machine_code.h"

namespace dwarfcov {

namespace v1 {
class ObjectReport;
}

class ObjectReader {
public:
  /// Both callbacks are told which thread calls them.
  using OnBody = llvm::function_ref<void(const Body &, unsigned worker)>;
  /// This callback receives the owner of the declarations that the unit's bodies point to.
  using OnUnitEnd = llvm::function_ref<void(std::unique_ptr<BodyReader>, unsigned worker)>;

  /// The memory that one thread reuses from unit to unit.
  struct Scratch {
    /// The rows of the unit that was opened last.
    LineRows lines;
    std::optional<CodeReader> arm_code;
  };

  ObjectReader(Object object, const SearchPaths &search, FileNames &file_names, unsigned threads,
               Loading loading = Loading::whole);

  const DebugInfo &debug_info() const { return info; }
  const Abi &object_abi() const { return abi; }
  /// Returns false if the object has only line tables, as with -g1.
  bool has_full_debug_info() const;

  /// Fills what a report says of its object as a whole.
  void describe(v1::ObjectReport &report) const;

  /// Returns a reader of one unit's functions, which has `scratch` to itself until its last read.
  std::unique_ptr<BodyReader> open_unit(const Unit &unit, Scratch &scratch) const;

  /// Reads every function, and returns a message for each part that could not be read.
  [[nodiscard]] std::vector<std::string> read(OnBody on_body, OnUnitEnd on_unit_end) const;

  /// With Loading::streamed, call this before any other method. It reads every function while
  /// .debug_info is inflated, and throws if that turns out to be corrupt. It returns false if the
  /// file is not streamed, or has damage, split units or folded functions. The caller must then
  /// forget the bodies that it got, and call read(), which handles all of these.
  [[nodiscard]] bool read_streamed(OnBody on_body, OnUnitEnd on_unit_end);

private:
  struct Worker;

  void read_unit(const Unit &unit, llvm::ArrayRef<const char *> entries, Worker &worker) const;

  DebugInfo info;
  std::string architecture;
  const Abi &abi;
  /// This is set only for an ARM object.
  std::optional<MachineCode> arm_code;
  FileNames &file_names;
  unsigned threads;
};

} // namespace dwarfcov
