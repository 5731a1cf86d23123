// Describes a project to the service: its units, and every file that they read.
#pragma once

#include "client/sources/project.h"
#include "client/sources/unit_commands.h"

namespace dwarfcov {

/// A unit whose headers cannot be found carries the compiler's message, and fails alone. Adds to
/// `notes` where the manifest departs from the project.
llvm::Expected<v1::Sources> build_manifest(const Project &project, const ScanSettings &settings,
                                           std::vector<std::string> &notes);

} // namespace dwarfcov
