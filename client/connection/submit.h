// Uploads sources or reports to the service, and waits for their run to end.
#pragma once

#include "client/connection/upload.h"

#include <stop_token>

namespace dwarfcov {

/// Uploads, submits, and shows progress until the run has ended. `stop` cancels the run, unless
/// another request waits for it. A restart of the server is waited out, and if the server has lost
/// the run by then, it is submitted again.
llvm::Expected<v1::Run> submit_and_watch(Connection &connection, v1::SubmitRequest request,
                                         std::vector<Upload> uploads, const std::stop_token &stop);

/// Uploads reports that were made here, each with its unit's path, and records them as a run.
/// `request` needs no units.
llvm::Expected<v1::Run>
record_reports(Connection &connection, v1::RecordRequest request,
               const std::vector<std::pair<std::string, const v1::ObjectReport *>> &reports);

} // namespace dwarfcov
