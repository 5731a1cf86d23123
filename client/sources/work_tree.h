// Finds how a checkout's files differ from a commit, and which of its links git tracks.
#pragma once

#include "llvm/Support/Error.h"

#include <set>
#include <string>

namespace dwarfcov {

/// The changed files' absolute paths, in submodules too. A directory stands for all below it.
struct WorkTreeChanges {
  /// The files that were edited, added or removed, whether or not that is staged.
  std::set<std::string> tracked;
  /// The files that git neither tracks nor ignores.
  std::set<std::string> untracked;

  /// Identifies `commit` and the tracked files' changes to it. Empty if there are none.
  std::string digest(const std::string &commit) const;
};

llvm::Expected<WorkTreeChanges> changes_since(const std::string &root, const std::string &commit);

/// Whether `paths` has `file`, or a directory above it.
bool contains_path_or_parent(const std::set<std::string> &paths, const std::string &file);

/// Fails if the way to a file that we are to write leads out of a checkout's files, through a link
/// that git tracks. Such a link came with the sources, so the user did not choose where it leads.
llvm::Error check_output_path(const std::string &path);

} // namespace dwarfcov
