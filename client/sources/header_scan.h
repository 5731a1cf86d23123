// Finds the files that a unit reads, by running the preprocessor with -M.
//
// That costs a fifth of a compile, so each answer is kept in the cache directory. To know how long
// it holds, we do not imitate the compiler's search, but watch it: dwarfcov-trace reports each path
// that the compiler tried. The answer stands while every one of those paths leads to the same kind
// of thing, or still to nothing, and the files that were read have the same content.
#pragma once

#include "client/sources/disk_state.h"
#include "toolchain/compile_limits.h"

namespace dwarfcov {

struct Scan {
  /// The compiler and its flags, and last the source.
  std::vector<std::string> command;
  std::string directory;
  bool is_clang = true;
};

/// Returns the files' absolute paths as the compiler spells them, or fails with its message.
llvm::Expected<std::vector<std::string>> scan_headers(const Scan &scan, DiskState &disk,
                                                      const CompileLimits &limits,
                                                      const std::stop_token &stop);

/// The prerequisites in the Makefile rule that -M prints.
std::vector<std::string> parse_make_rule(std::string_view rule);

} // namespace dwarfcov
