// Compares two runs and gives the verdict, reports and exit code of `compare`, `ci` and `bisect`.
#pragma once

#include "client/connection/query.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {

struct GateOptions {
  std::string variant = stock_variant;
  std::optional<double> max_drop;
  std::optional<double> max_function_drop;
  std::optional<double> max_lost_lines;
  /// Whether limits that are not given default to those of `ci`.
  bool default_limits = false;
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  bool changed_functions_only = false;
  v1::Filter filter;

  void add_to(Command &command);
  /// Returns the request for these options. The caller fills in the two runs.
  v1::CompareRequest request() const;
};

struct JudgeOptions {
  GateOptions gate;
  std::string base_variant;
  std::string base_series;
  std::string base_branch;
  bool advisory = false;
  /// Whether to compare stock where the variant, which is `build`, gives nothing to compare.
  bool falls_back_on_stock = false;
  uint64_t limit = 20;
  /// The reports to write, each as FORMAT=FILE.
  std::vector<std::string> reports;

  void add_to(Command &command);
};

/// What --format takes besides text, JSON and Markdown.
std::vector<std::string> comparison_formats();

/// One side of a comparison: a saved run or a binary, or else a run in the store.
struct Operand {
  std::string file;
  v1::RunSelector selector;
  /// This is set if the file is a binary.
  const Identity *identity = nullptr;
  /// The content of a saved run's file, if it has been read already.
  std::shared_ptr<const v1::SavedRun> saved = nullptr;

  /// Takes `name` as a revision, or else as a file.
  static Operand named(const std::string &name, const Identity &identity);
};

/// Compares two runs; two files need no connection. The base's series defaults to the head's.
llvm::Expected<v1::CompareResponse>
compare_operands(const JudgeOptions &options, Connection *connection, Operand base, Operand head);

/// Compares `head`, a run of the current commit, with the base that its history calls for.
llvm::Expected<v1::CompareResponse> compare_with_base(const JudgeOptions &options,
                                                      Connection &connection,
                                                      const Identity &identity,
                                                      const v1::Run &head);

/// Prints `response` in `format`, writes the other reports, and gives the exit code.
llvm::Expected<ExitCode> write_reports(const JudgeOptions &options, const std::string &format,
                                       v1::CompareResponse &response, const Pipeline &pipeline);

/// Formats `response`. `limit` cuts the lists, except in JUnit, SARIF and GitLab's format.
std::string render(v1::CompareResponse response, const std::string &format, size_t limit);

} // namespace dwarfcov
