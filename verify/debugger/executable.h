// A linked program: what to load, its symbols, and its debug info.
#pragma once

#include "verify/debugger/debug_info.h"

#include "llvm/DebugInfo/DWARF/LowLevel/DWARFUnwindTable.h"
#include "llvm/Support/MemoryBuffer.h"

namespace dwarfcov::verify {

/// A row of the call frame information: how to recover the caller's registers at some addresses.
struct UnwindRow {
  /// The end of the function that the row belongs to.
  uint64_t function_end = 0;
  unsigned return_address_column = 0;
  llvm::dwarf::UnwindRow rules;
};

struct Executable {
  struct Section {
    std::string name;
    uint64_t address = 0;
    uint64_t size_bytes = 0;
    bool is_code = false;
    /// The contents are empty for a section that starts as zeros, such as .bss.
    std::string contents;

    bool operator==(const Section &) const = default;
  };

  std::string path;
  const Target *target = nullptr;
  uint64_t entry = 0;
  /// The path of the dynamic loader, which is empty for a static program.
  std::string interpreter;
  /// The sections that are loaded. Two executables with the same sections run alike.
  std::vector<Section> sections;
  std::map<std::string, uint64_t, std::less<>> symbols;
  /// The symbols that the program takes from shared libraries.
  std::vector<std::string> imports;
  std::unique_ptr<DebugInfo> debug_info;
  /// The key is the first address of the row.
  std::map<uint64_t, UnwindRow> unwind_rows;
  /// These two own the bytes of the expressions in `unwind_rows`.
  std::shared_ptr<llvm::MemoryBuffer> file;
  std::shared_ptr<llvm::DWARFContext> dwarf;

  /// Returns the smallest range that holds the sections.
  AddressRange extent(bool code_only) const;
  /// Returns null if the call frame information does not cover `address`.
  const UnwindRow *unwind_row_at(uint64_t address) const;
};

llvm::Expected<Executable> load_executable(const std::string &path,
                                           const FunctionChoice &choice = {});

} // namespace dwarfcov::verify
