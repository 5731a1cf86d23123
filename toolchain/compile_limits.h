// The limits under which a compiler runs, and what to tell a user about one that failed.
#pragma once

#include "support/process.h"

namespace dwarfcov {

struct CompileLimits {
  uint64_t seconds = 600;
  /// The limit on each process's address space.
  uint64_t memory_mib = 8192;
  /// The limit on everything that a unit writes.
  uint64_t output_mib = 2048;
  uint64_t processes = 64;
};

/// Returns the compiler's messages, or says that it crashed or which limit it hit.
std::string describe_compiler_failure(const Outcome &outcome, uint64_t seconds,
                                      uint64_t memory_mib);

} // namespace dwarfcov
