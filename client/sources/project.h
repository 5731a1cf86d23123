// From what the user named to the units to measure, with their flags reduced and their roots found.
#pragma once

#include "client/cli/command.h"
#include "toolchain/flags.h"

namespace dwarfcov {

/// Gives the path to use in place of a real one.
using Relocation = std::function<std::string(const std::string &path)>;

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

struct SourceUnit {
  std::string file;
  std::string directory;
  Language language = Language::c;
  /// Its target is that of the build's compiler, if the flags name none.
  Flags flags;
};

struct Project {
  std::string source_root;
  /// Empty unless it is outside the source root.
  std::string build_root;
  std::vector<SourceUnit> units;
  std::vector<std::string> notes;
};

/// `here` is where the flags' relative paths start from.
llvm::Expected<Project> load_project(const ProjectOptions &options, const std::string &here);

} // namespace dwarfcov
