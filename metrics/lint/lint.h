// Finds locations that cannot be right, in any binary and without running it.
#pragma once

#include "dwarfcov/v1/audit.pb.h"
#include "metrics/score/analyze.h"

namespace dwarfcov {

struct LintOptions {
  /// These options say how to find and read the file. `allow_partial` is ignored.
  AnalyzeOptions reader;
  /// A folder that stands for "/" in file names, if any.
  std::string system_root;
  /// Also reports the stack locations that, by convention, nobody reads in a prologue or epilogue.
  bool strict = false;
};

/// Makes the audit "lint" of an executable, a library, an object or an archive. It counts the
/// findings of each kind, and lists the first 10,000. Every error names the file.
llvm::Expected<v1::Audit> lint_file(const std::string &path, const LintOptions &options);

} // namespace dwarfcov
