// Frees the space of old runs: first their source text, later their units' reports. Their totals
// stay, and with them every trend.
//
// Runs share units, and units share blobs, so expiry goes down in three steps: runs are marked,
// then units that only marked runs have, and then what nothing refers to is deleted. Each step
// leaves the database whole, and an interrupted expiry is finished by the next.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "server/store/database.h"

#include <stop_token>

namespace dwarfcov {

/// The values of runs.expired and units.expired.
enum Expired : int64_t { sources_expired = 1, detail_expired = 2 };

bool has_lost_detail(Transaction &tx, int64_t run);

llvm::Error check_retention(const v1::ExpireRequest &request);

/// Spares what the next commits will be compared with. In each series, those are the bases at the
/// tips of the default branch, main, master, the most measured branch and the request's
/// `keep_branches`, and the commits at which branches with unexpired runs left those.
llvm::Expected<v1::ExpireResponse> expire(Database &database, const v1::ExpireRequest &request,
                                          const Viewer &viewer, const std::stop_token &stop = {});

} // namespace dwarfcov
