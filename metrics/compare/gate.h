// Narrows a comparison to what a team cares about, and says whether it passes.
//
// The same code judges runs in the store and runs in files.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "metrics/model/run_report.h"

namespace dwarfcov {

/// The limits of `dwarfcov ci`. docs/reference/figures.md says how often they fire on real
/// projects.
constexpr double default_max_function_drop = 10;
constexpr uint64_t default_max_lost_lines = 100;

struct ComparedRun {
  const v1::Run &run;
  std::string variant;
  const RunReport &report;
  /// Returns a hash of each line of a file, or none if the run lacks its text.
  std::function<std::vector<uint32_t>(const std::string &file)> line_hashes;
};

/// The percentage points that were lost, less those that were gained.
double drop_points(const v1::Shift &shift);

/// Cuts each list of losses and gains to `limit` rows.
void keep_first_changes(v1::Comparison &comparison, size_t limit);

/// Reads all of `request` but its two selectors.
llvm::Expected<v1::CompareResponse> compare_and_judge(const ComparedRun &base,
                                                      const ComparedRun &head,
                                                      const v1::CompareRequest &request);

} // namespace dwarfcov
