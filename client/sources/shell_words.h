// Splits a command as a POSIX shell does, but expands nothing.
//
//   cd src && cc '-DSEP=\t' "a b.c"   ->   [cd] [src]   and   [cc] [-DSEP=\t] [a b.c]
#pragma once

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace dwarfcov {

/// Returns the words of each simple command in `line`, without redirections.
llvm::Expected<std::vector<std::vector<std::string>>> split_shell_commands(llvm::StringRef line);

} // namespace dwarfcov
