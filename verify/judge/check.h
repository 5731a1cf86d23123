// The entry points of verify. A generated program is checked against our interpreter's values, and
// a user's program against those of its unoptimized build.
#pragma once

#include "support/error.h"
#include "verify/judge/verdict_recorder.h"
#include "verify/run/disposable_folder.h"

#include <chrono>

namespace dwarfcov::verify {

struct CheckContext {
  const Options &options;
  const Builder &builder;
  /// The folder in which to build.
  std::string directory;
  /// The report starts with an empty row for each variant.
  v1::VerifyReport &report;
  /// The stream for --readings, or null if that was not given.
  llvm::raw_ostream *readings;
  DisposableFolder::Method folder_method;
  /// check_user_program fills this in before it first runs the program.
  FolderPlan folder_plan = {};
  /// The signal by which the unoptimized program crashes, or 0 if it exits.
  int final_signal = 0;
};

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

llvm::Error check_generated_programs(const CheckContext &check);
llvm::Error check_user_program(CheckContext check);

/// Names the pass behind each wrong value of the report, where there is evidence of one.
llvm::Error blame_passes(const CheckContext &check);

} // namespace dwarfcov::verify
