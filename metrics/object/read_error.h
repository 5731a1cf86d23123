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

struct ReadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(const llvm::Twine &cause) {
  throw ReadError(cause.str());
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_corrupt(const char *cause) {
  throw ReadError(std::string("corrupt DWARF: ") + cause);
}

[[noreturn]] inline void throw_corrupt_compression(llvm::StringRef section) {
  throw_error(section + " is corrupt and cannot be decompressed");
}

inline void throw_first(const std::vector<std::string> &causes) {
  if (!causes.empty())
    throw_error(causes.front());
}

template <typename T> T unwrap(llvm::Expected<T> value) {
  if (!value)
    throw_error("truncated or corrupt file: " + llvm::toString(value.takeError()));
  return std::move(*value);
}

/// Runs `step`, and puts `name` in front of the cause if it throws.
template <typename Step> auto with_context(const llvm::Twine &name, Step step) {
  try {
    return step();
  } catch (const ReadError &failure) {
    throw_error(name + ": " + failure.what());
  }
}

/// Runs a parallel_for whose jobs may throw, and returns their errors in the order of the jobs.
[[nodiscard]] inline std::vector<std::string>
run_jobs(size_t count, unsigned threads, llvm::function_ref<void(size_t, unsigned)> job) {
  std::vector<std::string> causes(count);
  parallel_for(count, threads, [&](size_t index, unsigned worker) {
    try {
      job(index, worker);
    } catch (const ReadError &failure) {
      causes[index] = failure.what();
    }
  });
  std::erase(causes, "");
  return causes;
}

} // namespace dwarfcov
