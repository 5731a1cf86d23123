// Finds what a bad disk has done to the store, and lets new runs mend it.
//
// Every stored message is checked when it is read: a blob against its digest, and the others
// against a checksum. A unit with a damaged report is compiled again rather than reused. That gives
// the same report, which replaces the damaged one for all the runs that share it.
#pragma once

#include "server/store/database.h"

namespace dwarfcov {

/// Reads the whole database. Fails if any run is damaged, and names those runs. Otherwise returns
/// the number of damaged blobs that no run needs.
llvm::Expected<size_t> check_for_damage(Database &database);

bool has_intact_reports(Transaction &tx, int64_t unit);
/// Keeps new runs from reusing `unit`.
void stop_reusing(Transaction &tx, int64_t unit);

/// Marks as failed the earlier runs of the same commit that `run` replaces and could not mend.
void fail_replaced_damaged_runs(Transaction &tx, int64_t run);

} // namespace dwarfcov
