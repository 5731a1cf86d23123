// The part of `dwarfcov analyze` that measures binaries and prints the result. It needs no service,
// so a program that does no more than this starts without gRPC; see client/front_main.cpp.
#pragma once

#include "client/cli/output.h"
#include "client/sources/identity.h"
#include "metrics/score/analyze.h"

namespace dwarfcov {

struct BinaryReports;

struct PlainAnalyzeOptions {
  std::vector<std::string> binaries;
  AnalyzeOptions reader;
  uint64_t threads = 1;
  uint64_t limit = 10;
  v1::Filter filter;
  IdentityOptions identity;
  OutputOptions output;

  /// Adds the command `analyze`, with the binaries and `plain_analyze_options`.
  Command add_command(Command program);
  /// Checks the options, and readies the process for the reader.
  llvm::Error prepare();
  bool filters() const { return filter.ByteSizeLong() != 0; }
};

constexpr llvm::StringRef plain_analyze_options[] = {
    "--debug-dir", "--arch",  "--source-root", "--allow-partial",
    "--threads",   "--limit", "--format"};

/// Records the reports, and returns the run that they became.
using Recorder = std::function<llvm::Expected<v1::Run>(const Identity &, const BinaryReports &)>;

/// `options` must have been prepared.
llvm::Expected<ExitCode> analyze_binaries(const PlainAnalyzeOptions &options,
                                          const Recorder &record = nullptr);

} // namespace dwarfcov
