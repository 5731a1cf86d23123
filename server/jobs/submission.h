// Turns a request into a stored run: either sources to compile, or reports that a client made.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/runs.h"
#include "toolchain/toolchain.h"

namespace dwarfcov {

/// Checks that this machine can compile. It is called only if some unit has no stored result.
using CompileCheck = llvm::function_ref<llvm::Error(const Toolchain &)>;

/// Checks the request, and stores its files, its run and the run's jobs in one transaction.
llvm::Expected<StartedRun> accept_sources(Database &database, Toolchains &toolchains,
                                          const v1::SubmitRequest &request,
                                          CompileCheck can_compile, size_t max_queued_jobs);

/// Stores reports that a client made, as a run that has ended.
llvm::Expected<StartedRun> accept_reports(Database &database, const v1::RecordRequest &request);

} // namespace dwarfcov
