// A linked program: what to load, its symbols, and its debug info.
#pragma once

#include "verify/debugger/debug_info.h"
#include "verify/debugger/unwind_rules.h"

#include "llvm/Support/Error.h"

namespace dwarfcov::verify {

struct Executable {
  struct Section {
    std::string name;
    uint64_t address = 0;
    uint64_t size_bytes = 0;
    bool is_code = false;
    /// Empty if it is all zeros.
    std::string contents;

    bool operator==(const Section &) const = default;
  };

  std::string path;
  const Target *target = nullptr;
  uint64_t entry = 0;
  /// The dynamic loader that it asks for, if any.
  std::string interpreter;
  /// What is in memory when it runs. Two executables with the same sections run alike.
  std::vector<Section> sections;
  std::map<std::string, uint64_t, std::less<>> symbols;
  /// The functions that it takes from shared libraries.
  std::vector<std::string> imports;
  std::unique_ptr<DebugInfo> debug_info;
  std::unique_ptr<UnwindRules> unwind_rules;
};

llvm::Expected<Executable> load_executable(const std::string &path);

} // namespace dwarfcov::verify
