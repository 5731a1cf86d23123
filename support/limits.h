// The largest input that the service takes. docs/reference/api.md lists these for users.
#pragma once

#include "support/error.h"

namespace dwarfcov::limits {

constexpr size_t name_bytes = 255;
constexpr size_t path_bytes = 2048;
constexpr size_t units = 100'000;
constexpr size_t files = 500'000;
/// A unit without a list of its files gets them all.
constexpr size_t unlisted_reads = 1'000'000;
constexpr size_t flags_per_unit = 10'000;
constexpr size_t blob_bytes = size_t{512} << 20;
constexpr size_t unit_input_bytes = size_t{1} << 30;
constexpr size_t saved_run_bytes = size_t{1} << 30;
constexpr size_t ancestors = 10'000;
constexpr size_t notes = 100;
constexpr size_t watches = 1'000;
constexpr size_t anonymous_watches = 50;
constexpr size_t message_bytes = 16'384;

inline llvm::Error check(size_t count, size_t limit, const llvm::Twine &what) {
  if (count <= limit)
    return llvm::Error::success();
  return fail(ErrorKind::over_limit,
              llvm::Twine(count) + " " + what + ", and the limit is " + llvm::Twine(limit));
}

} // namespace dwarfcov::limits
