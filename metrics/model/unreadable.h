// Nearly every byte that the reader takes from a file can be wrong, and checking a result after
// each would double the code of its inner loops. So object/ and dwarf/ throw, and the functions
// that other folders call turn that into an llvm::Error.
#pragma once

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

template <typename T> T take(llvm::Expected<T> value) {
  if (!value)
    refuse("truncated or corrupt file: " + llvm::toString(value.takeError()));
  return std::move(*value);
}

/// Runs `step`, and puts `name` in front of the cause if it fails.
template <typename Step> auto reading(const llvm::Twine &name, Step step) {
  try {
    return step();
  } catch (const Unreadable &failure) {
    refuse(name + ": " + failure.what());
  }
}

} // namespace dwarfcov
