// The folder in which a check builds its programs.
#pragma once

#include "llvm/Support/Error.h"

namespace dwarfcov::verify {

/// The folder that the user wants to keep, or else a temporary one that goes with this object.
class Workspace {
public:
  Workspace() = default;
  Workspace(const Workspace &) = delete;
  ~Workspace() { discard(root); }

  llvm::Error open(const std::string &keep);
  const std::string &path() const { return root; }
  /// Removes a folder in the workspace, unless the user wants it kept.
  void discard(const std::string &directory) const;

private:
  std::string root;
  bool is_temporary = false;
};

llvm::Error make_directory(const std::string &path);
/// Also makes the file's folder.
llvm::Error write_file(const std::string &path, llvm::StringRef contents);

} // namespace dwarfcov::verify
