// The limits under which a compiler runs, and what to tell a user about one that failed.
#pragma once

#include "support/process.h"

namespace dwarfcov {

struct CompileLimits {
  uint64_t seconds = 600;
  /// Address space of each process.
  uint64_t memory_mib = 8192;
  /// All that a unit writes.
  uint64_t output_mib = 2048;
  uint64_t processes = 64;
};

/// The compiler's own words, led by the cause if it crashed or hit a limit.
std::string describe_compiler_failure(const Outcome &outcome, uint64_t seconds,
                                      uint64_t memory_mib);

} // namespace dwarfcov
