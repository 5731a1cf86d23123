// Adds up the reports of a run's units into its totals, and ends the run.
#pragma once

#include "dwarfcov/v1/job.pb.h"
#include "server/store/units.h"

namespace dwarfcov {

/// Fills in the totals and the code digest of `variant`, and names the units whose code differs
/// from stock's though it must not. `stock` has the same units in the same order.
llvm::Error summarize_variant(const std::vector<UnitReport> &units,
                              const std::vector<UnitReport> &stock, v1::VariantResult &variant);

/// Ends a run that has no jobs left: complete, partial or failed. Returns that state, or
/// nothing if it had ended already.
std::optional<v1::Run::State> finalize_run(Database &database, int64_t run, const v1::Plan &plan);

} // namespace dwarfcov
