// Reads compile_commands.json.
#pragma once

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace dwarfcov {

struct CompileCommand {
  /// Both paths are absolute, with their directories resolved to real paths.
  std::string file;
  std::string directory;
  /// The compiler, without a launcher such as ccache. Empty for a file named on our command line.
  std::string compiler;
  std::vector<std::string> words;
};

/// Reads the compilation database at `path`, which is the file or its directory.
llvm::Expected<std::vector<CompileCommand>> read_compile_database(const std::string &path);

/// Replaces each @file by the words in it.
llvm::Expected<std::vector<std::string>>
expand_response_files(const std::vector<std::string> &words, const std::string &directory);

} // namespace dwarfcov
