// The steps from binaries to a run, which `analyze` and `ci --binary` share.
#pragma once

#include "client/connection/connection.h"
#include "client/sources/identity.h"
#include "metrics/model/run_report.h"
#include "metrics/score/analyze.h"

namespace dwarfcov {

struct BinaryOptions {
  std::vector<std::string> files;
  AnalyzeOptions reader;
  IdentityOptions identity;
  /// Whether the reports are to be recorded, and so need all that a comparison uses.
  bool for_recording = false;
};

struct BinaryReports {
  std::vector<std::shared_ptr<v1::ObjectReport>> objects;
  std::vector<std::string> names;
  std::set<std::string> producers;
  /// A message for each binary of which nothing could be read.
  std::vector<std::string> problems;
  std::string source_root;
  /// The run as it would be recorded, without its totals.
  v1::Run run;
  RunReport merged;
};

/// Returns the absolute folder that file names are relative to. `given` may be empty.
std::string source_root_of(const std::string &given, const Identity &identity);

llvm::Expected<BinaryReports> measure_binaries(BinaryOptions options, const Identity &identity);

std::set<llvm::StringRef> source_files(const RunReport &merged);

/// `gate` is what `ci` judges the run by, and empty for other commands.
llvm::Expected<v1::Run> record_binaries(Connection &connection, const Identity &identity,
                                        const BinaryReports &reports,
                                        const v1::CompareRequest &gate);

/// Returns the text of `file`, as a report names it, or nothing unless it is one of the project's.
/// Debug info can name any file, and a link can lead anywhere.
std::string read_project_file(const std::string &source_root, const std::string &file);

} // namespace dwarfcov
