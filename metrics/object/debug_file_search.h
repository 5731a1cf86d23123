// Finds the other files that hold a binary's debug info, where gdb and lldb would look. A file
// from another build is never taken: its debug info would describe other code.
#pragma once

#include "metrics/object/input.h"

#include <optional>

namespace dwarfcov {

struct SearchPaths {
  /// The folders to search, such as /usr/lib/debug.
  std::vector<std::string> directories;
  /// The slice to take of a fat Mach-O file.
  std::string architecture;
};

/// Finds the build-id file, debug link or dSYM of a binary without debug info, if it names one.
/// Throws if that is missing, or if the binary has debug info of another format.
std::optional<Object> find_debug_file(const Object &binary, const SearchPaths &search);

/// Finds the common file that dwz moved shared entries to, if `debug_file` names one.
std::optional<Object> find_common_file(const Object &debug_file, const SearchPaths &search);

/// Finds the .dwp file beside `binary` or its debug file, if there is one.
std::optional<Object> find_package(const Object &binary, const Object &debug_file,
                                   const SearchPaths &search);

/// Returns the existing files that may be the .dwo file `name`, best first.
std::vector<std::string> split_file_candidates(const Object &binary, llvm::StringRef directory,
                                               llvm::StringRef name, const SearchPaths &search);

} // namespace dwarfcov
