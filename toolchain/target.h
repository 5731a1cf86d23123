// Target triples, and where a compiler finds the system headers for one.
#pragma once

#include "toolchain/flags.h"

namespace dwarfcov {

/// Stands for the compiler's own headers in a search path.
constexpr std::string_view builtin_headers_marker = "<builtin>";

/// One spelling for a target: x86_64-pc-linux-gnu becomes x86_64-linux-gnu.
std::string short_target(const std::string &triple);

/// The flag that makes a compiler produce code for `target`, if it needs one. gcc has one target.
llvm::Expected<std::vector<std::string>>
target_flags(const std::string &target, const std::string &default_target, bool is_clang);

/// Returns the flags that decide the default search path.
std::vector<std::string> search_path_flags(const Flags &flags);

/// The environment in which we ask a compiler. It lacks the variables that would change the answer,
/// as the sandbox does. The client turns CPATH and the like into flags instead.
std::vector<std::string> compiler_environment();

struct SearchPath {
  /// The directories in search order, each a real path or builtin_headers_marker.
  std::vector<std::string> directories;
  std::string builtin_headers;
};

/// Asks `compiler` for its search path, using Debian's /usr/TRIPLE unless the flags name others.
llvm::Expected<SearchPath> default_search_path(const std::string &compiler, Language language,
                                               const std::vector<std::string> &flags,
                                               const std::string &directory);

} // namespace dwarfcov
