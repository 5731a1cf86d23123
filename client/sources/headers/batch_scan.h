// Scans many units in one process of clang-scan-deps, for about a tenth of what -M takes.
//
// That program reads each header once and keeps only its directives, and it prints paths with ".."
// cut out. A unit for which either could matter gets no answer here, and is left to scan_headers.
#pragma once

#include "client/sources/headers/scan_cache.h"

namespace dwarfcov {

struct BatchResult {
  std::vector<ScannedFiles> answers;
  /// The paths that were tried for any of the units.
  std::vector<std::string> lookups;
};

/// All of `scans` have the same clang.
BatchResult scan_together(llvm::ArrayRef<const Scan *> scans, DiskState &disk,
                          const CompileLimits &limits, const std::stop_token &stop);

} // namespace dwarfcov
