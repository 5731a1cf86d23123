// Finds the units to measure and their root directories, from the named files or build.
#pragma once

#include "client/cli/command.h"
#include "client/sources/source_unit.h"

namespace dwarfcov {

struct ProjectOptions {
  std::vector<std::string> files;
  std::string build_directory;
  std::string source_root;
  std::vector<std::string> flags;
  /// Globs of the build's flags to leave out.
  std::vector<std::string> without;
  /// If set, every path of the compilation database and the flags goes through it.
  Relocation relocate;

  void add_to(Command &command);
  /// The directory of the compilation database, as a real path. Empty if there is none.
  std::string real_build_directory(const std::string &here) const;
};

struct Project {
  std::string source_root;
  /// The build directory if it is outside the source root, and otherwise empty.
  std::string build_root;
  std::vector<SourceUnit> units;
  std::vector<std::string> notes;
};

/// Loads the project. Relative paths in the flags start from `here`.
llvm::Expected<Project> load_project(const ProjectOptions &options, const std::string &here);

} // namespace dwarfcov
