// Finds the files that a unit reads, by running the preprocessor with -M.
//
// To know how long the answer holds, we do not imitate the compiler's search, but watch it:
// dwarfcov-trace reports each path that the compiler tried.
#pragma once

#include "client/sources/headers/disk_state.h"
#include "toolchain/compile_limits.h"

namespace dwarfcov {

struct Scan {
  /// The compiler and its flags, and last the source.
  std::vector<std::string> command;
  std::string directory;
  bool is_clang = true;
  /// The directories in which the command looks for headers.
  std::vector<std::string> search_path = {};
};

/// All paths are absolute, and spelled as by the compiler.
struct ScanResult {
  std::vector<std::string> files;
  /// The other paths that the compiler tried. Empty if it could not be traced.
  std::vector<std::string> lookups;
};

/// Fails with the compiler's message.
llvm::Expected<ScanResult> scan_headers(const Scan &scan, DiskState &disk,
                                        const CompileLimits &limits, const std::stop_token &stop);

/// Runs `command` under dwarfcov-trace, whose report follows the command's own output.
llvm::Expected<Outcome> run_traced(const std::vector<std::string> &command,
                                   const std::string &directory, const CompileLimits &limits,
                                   const std::stop_token &stop);

/// Calls `visit` with each path in a report of dwarfcov-trace, and its letter of lookup_trace.h.
void for_each_lookup(llvm::StringRef report, const std::string &directory,
                     llvm::function_ref<void(const std::string &path, char letter)> visit);

/// The prerequisites in the Makefile rule that -M prints.
std::vector<std::string> parse_make_rule(std::string_view rule);

} // namespace dwarfcov
