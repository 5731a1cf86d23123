// Runs dwarfcov-unit under bubblewrap: no network, no /proc, no other processes, and of the host's
// files only the toolchain's. All is read-only but /out, which lives in memory and has a size.
#pragma once

#include "toolchain/compile_limits.h"
#include "toolchain/toolchain.h"

#include <set>

namespace dwarfcov {

/// The files and directories that are visible in one sandbox.
struct SandboxContents {
  const Toolchain &toolchain;
  /// The directory that holds the unit's tree (see layout.h) and the file "task".
  std::string root;
  /// Directories of the host that appear below /host.
  std::vector<std::string> server_directories;
  /// Paths that link to their copy below /host.
  std::set<std::string> aliases;
  std::string working_directory = "/";
};

constexpr std::string_view sandbox_tools = "/dwarfcov/";
constexpr std::string_view sandbox_output = "/out";

Invocation sandboxed_unit_program(const SandboxContents &contents, const CompileLimits &limits);

/// Fails, saying why, if this machine cannot make a sandbox.
llvm::Error check_sandbox(const Toolchain &toolchain);

} // namespace dwarfcov
