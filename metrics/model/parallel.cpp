#include "metrics/model/parallel.h"

#include "metrics/model/unreadable.h"
#include "support/parallel.h"

namespace dwarfcov {

std::vector<std::string> run_jobs(size_t count, unsigned threads,
                                  llvm::function_ref<void(size_t, unsigned)> job) {
  std::vector<std::string> causes(count);
  parallel_for(count, threads, [&](size_t index, unsigned worker) {
    try {
      job(index, worker);
    } catch (const Unreadable &failure) {
      causes[index] = failure.what();
    }
  });
  std::erase(causes, "");
  return causes;
}

void run_all_jobs(size_t count, unsigned threads, llvm::function_ref<void(size_t, unsigned)> job) {
  for (const std::string &cause : run_jobs(count, threads, job))
    refuse(cause);
}

} // namespace dwarfcov
