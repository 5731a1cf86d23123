// Turns one compile command into a unit to measure: its language, its target and its flags.
#pragma once

#include "client/sources/compile_database.h"
#include "toolchain/flags.h"

#include "llvm/Support/GlobPattern.h"

#include <map>

namespace dwarfcov {

/// Gives the path to use in place of a real one.
using Relocation = std::function<std::string(const std::string &path)>;

struct SourceUnit {
  std::string file;
  std::string directory;
  Language language = Language::c;
  /// If the flags name no target, `flags.target` is that of the build's compiler.
  Flags flags;
  /// The compiler that the compilation database names, and its flags alone. Both are empty for a
  /// file without a database.
  std::string build_compiler;
  Flags build_flags;
};

/// The header that each precompiled header of a build is made from, by the latter's path.
using PrecompiledHeaders = std::map<std::string, std::string>;
PrecompiledHeaders find_precompiled_headers(const std::vector<CompileCommand> &commands);

/// Makes the unit of `command`, with the flags `extra` and none that match `without`. Returns
/// nothing for a command that compiles neither C nor C++.
llvm::Expected<std::optional<SourceUnit>>
make_unit(CompileCommand command, const Relocation &relocate, const PrecompiledHeaders &precompiled,
          const std::vector<std::string> &extra, const std::vector<llvm::GlobPattern> &without);

/// Prepares the flags after "--" for make_unit. Their paths start from `here`, so with `for_build`,
/// where each unit has a directory of its own, they are made absolute.
llvm::Expected<std::vector<std::string>> extra_flags(std::vector<std::string> words,
                                                     const std::string &here,
                                                     const Relocation &relocate, bool for_build,
                                                     std::vector<std::string> &notes);

} // namespace dwarfcov
