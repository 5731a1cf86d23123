// Merges the sizes and audits of the units' reports into those of a run.
#pragma once

#include "dwarfcov/v1/run.pb.h"
#include "metrics/model/run_report.h"

namespace dwarfcov {

struct UnitReport {
  std::string unit;
  std::shared_ptr<const v1::ObjectReport> report;
};

/// Code of which the linker keeps one copy counts once, but all of its location lists count.
v1::Sizes merge_sizes(const std::vector<UnitReport> &units);

/// Gives `variant` each audit that its units have, without the findings. `run` is `units`, merged.
llvm::Error summarize_audits(const std::vector<UnitReport> &units, const RunReport &run,
                             v1::VariantResult &variant);

llvm::Expected<std::vector<v1::Finding>> merge_findings(const std::string &audit,
                                                        const std::vector<UnitReport> &units,
                                                        const RunReport &run,
                                                        const v1::Filter &filter);

} // namespace dwarfcov
