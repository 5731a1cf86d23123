// The two ways to check: against what we know of a generated program, or against an unoptimized
// build of the user's.
#pragma once

#include "support/error.h"
#include "verify/run/builder.h"
#include "verify/run/disposable_folder.h"

#include <chrono>

namespace dwarfcov::v1 {
class VerifyReport;
}

namespace dwarfcov::verify {

struct Check {
  const Options &options;
  const Builder &builder;
  /// Where to build.
  std::string directory;
  /// Starts with an empty row for each variant.
  v1::VerifyReport &report;
  /// Null unless the user wants every reading.
  llvm::raw_ostream *readings;
  DisposableFolder::Method folder_method;
};

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

llvm::Error check_generated_programs(const Check &check);
llvm::Error check_user_program(const Check &check);

} // namespace dwarfcov::verify
