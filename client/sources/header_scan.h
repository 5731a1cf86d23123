// Finds the files that a unit reads, by running the preprocessor with -M.
//
// That costs a fifth of a compile, so each answer is kept in the cache directory. It stands while
// those files have the same content, and the directories in which a new header could hide one of
// them, or change the answer of __has_include, have the same names in them.
#pragma once

#include "client/sources/disk_state.h"
#include "server/compile/sandbox.h"

namespace dwarfcov {

struct Scan {
  /// The compiler, its flags and the source.
  std::vector<std::string> command;
  std::string directory;
  /// Where the flags make it look for headers.
  std::vector<std::string> search_path;
};

/// Absolute paths as the compiler spells them, with any "..". Fails with the compiler's message.
llvm::Expected<std::vector<std::string>> scan_headers(const Scan &scan, DiskState &disk,
                                                      const CompileLimits &limits,
                                                      const std::stop_token &stop);

/// The prerequisites in the Makefile rule that -M prints.
std::vector<std::string> parse_make_rule(std::string_view rule);

} // namespace dwarfcov
