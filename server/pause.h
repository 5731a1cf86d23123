#pragma once

#include <condition_variable>

namespace dwarfcov {

/// Sleeps, but no longer than until `stop`. Returns whether to go on.
inline bool pause_for(std::chrono::milliseconds duration, const std::stop_token &stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

} // namespace dwarfcov
