// Reads the audits of a run back from the service.
#pragma once

#include "client/connection/connection.h"
#include "dwarfcov/v1/explain.pb.h"

namespace dwarfcov {

/// Fetches the audit's counts and up to `limit` of its findings, or all for 0. The report has
/// neither if the run has no results.
llvm::Expected<v1::AuditReport> fetch_audit(Connection &connection, const v1::Run &run,
                                            const std::string &variant, const std::string &audit,
                                            const v1::Filter &filter, uint64_t limit);

} // namespace dwarfcov
