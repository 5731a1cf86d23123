// Narrows the totals of a trend's points to the variables that match a filter.
//
// Runs share most of their units, so each report is read once. Of one without a match, only what
// bears on the others is kept: its calls, which resolve entry values, and its copies of inline
// code.
#pragma once

#include "dwarfcov/v1/run.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// Drops the points whose detail has expired. Fails if nothing matches at any commit.
llvm::Error narrow_trend(Transaction &tx, const v1::Filter &filter, v1::Trend &trend);

} // namespace dwarfcov
