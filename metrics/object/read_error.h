// How the reader reports input that it cannot read.
//
// Nearly every byte that it takes from a file can be wrong, and checking a result after each would
// double the code of its inner loops. So object/ and dwarf/ throw, and the functions that other
// folders call turn the exception into an llvm::Error.
#pragma once

#include "support/parallel.h"

#include "llvm/Support/Error.h"

#include <stdexcept>

namespace dwarfcov {

struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(const llvm::Twine &cause) {
  throw Unreadable(cause.str());
}

[[noreturn, gnu::cold, gnu::noinline]] inline void corrupt(const char *cause) {
  throw Unreadable(std::string("corrupt DWARF: ") + cause);
}

inline void refuse_first(const std::vector<std::string> &causes) {
  if (!causes.empty())
    refuse(causes.front());
}

template <typename T> T take(llvm::Expected<T> value) {
  if (!value)
    refuse("truncated or corrupt file: " + llvm::toString(value.takeError()));
  return std::move(*value);
}

/// Runs `step`, and puts `name` in front of the cause if it throws.
template <typename Step> auto reading(const llvm::Twine &name, Step step) {
  try {
    return step();
  } catch (const Unreadable &failure) {
    refuse(name + ": " + failure.what());
  }
}

/// Runs a parallel_for whose jobs may throw, and returns their errors in the order of the jobs.
[[nodiscard]] inline std::vector<std::string>
run_jobs(size_t count, unsigned threads, llvm::function_ref<void(size_t, unsigned)> job) {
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

} // namespace dwarfcov
