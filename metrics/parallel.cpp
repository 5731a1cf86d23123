#include "metrics/parallel.h"

#include "metrics/unreadable.h"

#include <atomic>
#include <thread>

namespace dwarfcov {

std::vector<std::string> run_jobs(size_t count, unsigned threads,
                                  llvm::function_ref<void(size_t, unsigned)> job) {
  std::vector<std::string> causes(count);
  std::atomic<size_t> next = 0;
  auto work = [&](unsigned worker) {
    for (size_t index = next++; index < count; index = next++) {
      try {
        job(index, worker);
      } catch (const Unreadable &failure) {
        causes[index] = failure.what();
      }
    }
  };
  std::vector<std::jthread> others;
  for (unsigned worker = 1; worker < std::min<size_t>(threads, count); ++worker)
    others.emplace_back(work, worker);
  work(0);
  others.clear();
  std::erase(causes, "");
  return causes;
}

void run_all_jobs(size_t count, unsigned threads, llvm::function_ref<void(size_t, unsigned)> job) {
  for (const std::string &cause : run_jobs(count, threads, job))
    refuse(cause);
}

} // namespace dwarfcov
