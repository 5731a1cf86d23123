// What a checkout's dwarfcov.toml may set. Whoever wrote the sources wrote that file too, so it
// may say what to measure and how to judge it, and nothing else. A new option is closed to it
// until it gets a row in the table.
#pragma once

#include "client/cli/settings.h"

namespace dwarfcov {

/// Fails, saying where the user can give it instead, unless a checkout may give `setting` to
/// `command`. Replaces the path of a file to write by the real one that was checked.
llvm::Error admit_from_checkout(Setting &setting, const std::string &command, bool uses_server);

} // namespace dwarfcov
