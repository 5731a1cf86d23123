// Limits each caller's calls per second, and allows a burst of five seconds' worth.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>

namespace dwarfcov {

class RateLimiter {
public:
  using Time = std::chrono::steady_clock::time_point;

  /// A rate of 0 means no limit.
  explicit RateLimiter(uint64_t per_second) : per_second(per_second) {}

  bool admit(const std::string &caller, Time now) {
    constexpr std::chrono::nanoseconds burst = std::chrono::seconds(5);
    if (per_second == 0)
      return true;
    std::scoped_lock lock(mutex);
    if (now >= next_pruning) {
      std::erase_if(next_free_time, [&](const auto &entry) { return entry.second <= now; });
      next_pruning = now + burst;
    }
    Time &time = next_free_time[caller];
    Time later = std::max(time, now) + std::chrono::nanoseconds(1'000'000'000 / per_second);
    if (later > now + burst)
      return false;
    time = later;
    return true;
  }

  const uint64_t per_second;

private:
  std::mutex mutex;
  /// When each caller's calls so far would have been made at the allowed rate.
  std::unordered_map<std::string, Time> next_free_time;
  Time next_pruning;
};

} // namespace dwarfcov
