// Decides whether the compiler that a compilation database names may run outside the sandbox.
//
// The database comes with the checkout, so it may name any file, and only an installed one counts:
// a compiler in a directory on PATH, or one that lies where no checkout or other user can write.
#pragma once

#include "client/sources/project.h"

namespace dwarfcov {

/// Returns the path of `unit`'s compiler, or says why it is not run.
llvm::Expected<std::string> find_installed_compiler(const SourceUnit &unit, const Project &project);

} // namespace dwarfcov
