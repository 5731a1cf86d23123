// Parallel loops whose jobs may throw Unreadable.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>
#include <vector>

namespace dwarfcov {

/// Calls `job(index, worker)` for each index below `count`, with worker < threads. Returns the
/// causes of the jobs that found something unreadable, in the order of their indexes.
[[nodiscard]] std::vector<std::string> run_jobs(size_t count, unsigned threads,
                                                llvm::function_ref<void(size_t, unsigned)> job);

/// The same, where every job is needed: it refuses with the first cause.
void run_all_jobs(size_t count, unsigned threads, llvm::function_ref<void(size_t, unsigned)> job);

} // namespace dwarfcov
