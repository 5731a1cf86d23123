// Measures binaries that are already built.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "llvm/Support/Error.h"

#include <set>
#include <string>
#include <vector>

namespace dwarfcov {

class DebugInfo;
struct SearchPaths;

struct AnalyzeOptions {
  /// File names below this folder are made relative to it.
  std::string source_root;
  /// The folders to search for debug files, besides the binary's own and the system's.
  std::vector<std::string> debug_directories;
  /// The slice to take of a fat Mach-O file.
  std::string architecture;
  /// If this is set, unreadable parts go into the report's `problems`, and the rest is measured.
  bool allow_partial = false;
  /// Whether to look for functions without debug info, which only a later comparison needs.
  bool list_undescribed = false;
  /// Whether a file whose functions have symbols but no variables is a result, and not an error.
  bool allow_no_variables = false;
  unsigned threads = 1;
  /// If this is set, it is used as the file's contents, and no file at all is opened.
  std::optional<llvm::StringRef> contents;

  SearchPaths search_paths() const;
};

struct Analysis {
  /// There is one report, of variant `stock`, or one for each member of an archive. There is none
  /// for a file that has neither code nor debug info.
  std::vector<v1::ObjectReport> reports;
  /// What the units say of their compilers, such as "GNU C17 12.2.0 -O2".
  std::set<std::string> producers;
};

/// Measures an executable, a library, an object or an archive. Every error names the file.
llvm::Expected<Analysis> analyze_file(const std::string &path, const AnalyzeOptions &options);

/// Returns what `llvm-dwarfdump --statistics` prints: a JSON object for each object in the file.
llvm::Expected<std::string> llvm_statistics_of(const std::string &path,
                                               const AnalyzeOptions &options);

/// Calls `visit` for each object in the file that has debug info. Fails if there is none, if any of
/// it is unreadable or if `visit` throws. Every error names the file.
llvm::Error
visit_debug_info(const std::string &path, const AnalyzeOptions &options,
                 llvm::function_ref<void(const DebugInfo &, const std::string &object_name)> visit);

} // namespace dwarfcov
