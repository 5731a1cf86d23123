// Lets each run of the user's program see the working directory as it is, and throws its writes
// away, including those through links that lead out of it.
//
// Where we can have a mount namespace, an overlay covers each folder for the length of a run. That
// costs nothing however large the folder is, and catches writes by any path. A single file is
// copied, and the copy is mounted over it. Elsewhere, as in most containers, the program runs in a
// copy of the working directory, whose links lead to copies too.
#pragma once

#include "support/files.h"
#include "verify/run/folder_plan.h"

namespace dwarfcov::verify {

class DisposableFolder {
public:
  enum class Method { overlay, copy };

  /// Enters a mount namespace if overlays work there. The process must still have only one thread.
  static Method choose_method();
  /// One plan serves all the runs of a program.
  static llvm::Expected<FolderPlan> make_plan(Method method);
  static llvm::Expected<std::unique_ptr<DisposableFolder>> create(Method method,
                                                                  const FolderPlan &plan);
  ~DisposableFolder();

  /// The folder in which to run the program.
  std::string path() const { return relocate(original); }
  /// Returns `argument`, with any absolute path into the working directory leading to `path()`.
  std::string redirect(std::string argument) const;

private:
  explicit DisposableFolder(ScratchDirectory scratch);
  static bool can_overlay(const std::string &folder);
  llvm::Error mount_overlay(const std::string &folder);
  void make_copy(const FolderPlan::Entries &entries, Method method);
  /// Returns the path at which the program is to find the real `path`.
  std::string relocate(const std::string &path) const;

  ScratchDirectory scratch;
  /// Leads to the real scratch folder even when one of our overlays covers it.
  int scratch_descriptor;
  std::string original = std::filesystem::current_path();
  std::vector<std::string> mount_points;
  /// Maps each real path to its copy, unless the copy is mounted over it.
  std::map<std::string, std::string> copies;
};

} // namespace dwarfcov::verify
