// How a checkout's files differ from a commit.
//
// git itself is asked, since only it reads every kind of index. It is kept from running any program
// that the repository's own configuration names.
#pragma once

#include "llvm/Support/Error.h"

#include <set>
#include <string>

namespace dwarfcov {

/// Absolute paths, also from inside submodules. A directory stands for all below it.
struct WorkTreeChanges {
  /// Those that were edited, added or removed, whether or not that is staged.
  std::set<std::string> tracked;
  /// Those that git neither tracks nor ignores.
  std::set<std::string> untracked;
};

llvm::Expected<WorkTreeChanges> changes_since(const std::string &root, const std::string &commit);

/// Whether `paths` has `file`, or a directory above it.
bool covers(const std::set<std::string> &paths, const std::string &file);

} // namespace dwarfcov
