#include "support/retry.h"

#include <condition_variable>

namespace dwarfcov {

bool pause_for(std::chrono::milliseconds duration, const std::stop_token &stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

llvm::Error retry(llvm::function_ref<llvm::Error()> work,
                  llvm::function_ref<RetryDelay(const Failure &)> delay_after,
                  const std::stop_token &stop) {
  while (llvm::Error error = work()) {
    Failure failure = failure_of(std::move(error));
    RetryDelay delay = stop.stop_requested() ? std::nullopt : delay_after(failure);
    if (!delay || !pause_for(*delay, stop))
      return fail(failure.kind, failure.text);
  }
  return llvm::Error::success();
}

} // namespace dwarfcov
