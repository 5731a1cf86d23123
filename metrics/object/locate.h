// Finds the other files that hold a binary's debug info, where gdb and lldb would look. A file
// from another build is never taken: its debug info would describe other code.
#pragma once

#include "metrics/object/input.h"

#include <optional>

namespace dwarfcov {

struct SearchPaths {
  /// Such as /usr/lib/debug.
  std::vector<std::string> directories;
  /// The slice of a fat Mach-O file.
  std::string architecture;
};

/// For a binary without debug info of its own: its build-id file, debug link or dSYM. Nothing if
/// it names none; refuses if it names one that is missing, or has debug info of another kind.
std::optional<Object> find_debug_file(const Object &binary, const SearchPaths &search);

/// The common file that dwz moved shared entries to, if `debug_file` names one.
std::optional<Object> find_common_file(const Object &debug_file, const SearchPaths &search);

/// The .dwp file beside `binary` or its debug file, if there is one.
std::optional<Object> find_package(const Object &binary, const Object &debug_file,
                                   const SearchPaths &search);

/// The existing files that may be the .dwo file `name`, best first.
std::vector<std::string> split_file_candidates(const Object &binary, llvm::StringRef directory,
                                               llvm::StringRef name, const SearchPaths &search);

} // namespace dwarfcov
