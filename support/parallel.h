// A loop over several threads. LLVM's thread pools will not do here: a sandboxed reader must start
// no thread at all, and each job has to know which thread it is on, to use that one's buffers.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <atomic>
#include <thread>
#include <vector>

namespace dwarfcov {

/// Calls `job(index, worker)` for each index below `count`, starting them in order. `worker` is
/// below `threads`, and 0 is the calling thread.
inline void parallel_for(size_t count, size_t threads,
                         llvm::function_ref<void(size_t, unsigned)> job) {
  std::atomic<size_t> next = 0;
  auto work = [&](unsigned worker) {
    for (size_t index = next++; index < count; index = next++)
      job(index, worker);
  };
  std::vector<std::jthread> others;
  for (unsigned worker = 1; worker < std::min(threads, count); ++worker)
    others.emplace_back(work, worker);
  work(0);
}

} // namespace dwarfcov
