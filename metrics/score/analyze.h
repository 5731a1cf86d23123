// Measures binaries that are already built.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "llvm/Support/Error.h"

#include <set>
#include <string>
#include <vector>

namespace dwarfcov {

class DebugInfo;

struct AnalyzeOptions {
  /// File names below this folder are made relative to it.
  std::string source_root;
  /// Where to look for debug files, besides next to the binary.
  std::vector<std::string> debug_directories;
  /// The slice to take of a fat Mach-O file.
  std::string architecture;
  /// Notes what cannot be read in the report's `problems`, and measures the rest.
  bool allow_partial = false;
  unsigned threads = 1;
  /// Stands for the file's contents. No file at all is opened then.
  std::optional<llvm::StringRef> contents;
};

struct Analysis {
  /// One report, of variant `stock`, or one for each member of an archive. None for a file that has
  /// neither code nor debug info.
  std::vector<v1::ObjectReport> reports;
  /// What the units say of their compilers, such as "GNU C17 12.2.0 -O2".
  std::set<std::string> producers;
};

/// Every error names the file.
llvm::Expected<Analysis> analyze_file(const std::string &path, const AnalyzeOptions &options);

/// What `llvm-dwarfdump --statistics` prints: a JSON object, or one for each member of an archive.
llvm::Expected<std::string> llvm_statistics_of(const std::string &path,
                                               const AnalyzeOptions &options);

/// Calls `visit` for each object in the file that has debug info. Fails if there is none, if any of
/// it is unreadable or if `visit` throws. Every error names the file.
llvm::Error
visit_debug_info(const std::string &path, const AnalyzeOptions &options,
                 llvm::function_ref<void(const DebugInfo &, const std::string &object_name)> visit);

} // namespace dwarfcov
