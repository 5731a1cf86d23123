// Decides which paths to shield from the writes of the user's program: the working directory, and
// whatever its symbolic links lead to.
//
//   project/data -> /elsewhere, project/log -> /var/tmp/log, project/null -> /dev/null
//     shields project, /elsewhere and /var/tmp/log
//
// Links in a shielded folder are followed in turn. Devices and system folders are left alone. The
// search and the copies have limits, and the user is told of any that was reached.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <map>

namespace dwarfcov::verify {

/// Every path in a plan is absolute, and has no link before its last component.
struct FolderPlan {
  using Entries = std::vector<llvm::sys::fs::directory_entry>;

  /// Maps each path to shield to the entries to copy for it: itself first, and each folder before
  /// its contents. A path that gets an overlay has none. No key lies within another.
  std::map<std::string, Entries> roots;
  /// Maps each symbolic link within the roots to the path that it finally leads to.
  std::map<std::string, std::string> links;
};

/// Fails if the working directory itself can neither have an overlay nor be copied.
llvm::Expected<FolderPlan> plan_folder(llvm::function_ref<bool(const std::string &)> can_overlay);

} // namespace dwarfcov::verify
