// Lets each run of the user's program see the working directory as it is, and throws its writes
// away.
//
// Where we can have a mount namespace, an overlay covers the directory for the length of a run.
// That costs nothing however large the directory is, and catches writes by any path. Elsewhere, as
// in most containers, the program runs in a copy.
#pragma once

#include "support/files.h"

namespace dwarfcov::verify {

class DisposableFolder {
public:
  enum class Method { overlay, copy };

  /// Enters a mount namespace if overlays work there. The process must still have only one thread.
  static Method prepare();
  static llvm::Expected<std::unique_ptr<DisposableFolder>> create(Method method);
  ~DisposableFolder();

  /// Where to run the program.
  const std::string &path() const { return directory; }
  /// `argument`, with any absolute path into the working directory leading here instead.
  std::string redirect(std::string argument) const;

private:
  explicit DisposableFolder(ScratchDirectory scratch) : scratch(std::move(scratch)) {}
  llvm::Error mount_overlay();
  llvm::Error make_copy();

  ScratchDirectory scratch;
  std::string original = std::filesystem::current_path();
  std::string directory = original;
  bool is_mounted = false;
};

} // namespace dwarfcov::verify
