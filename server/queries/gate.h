// Narrows a comparison to what a team cares about, and says whether it passes.
//
// The same code judges runs in the store and runs in files.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "metrics/run_report.h"

namespace dwarfcov {

struct ComparedRun {
  const v1::Run &run;
  std::string variant;
  const RunReport &report;
  /// Of each line of a file; none if the run lacks its text.
  std::function<std::vector<uint32_t>(const std::string &file)> line_hashes;
};

/// Reads all of `request` but its two selectors.
llvm::Expected<v1::CompareResponse> compare_and_judge(const ComparedRun &base,
                                                      const ComparedRun &head,
                                                      const v1::CompareRequest &request);

} // namespace dwarfcov
