// Builds a trend: the totals of one series at each commit in a branch's history.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

llvm::Expected<v1::Trend> load_trend(Transaction &tx, const v1::GetTrendRequest &request);

} // namespace dwarfcov
