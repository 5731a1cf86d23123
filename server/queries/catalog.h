// Lists what the database holds: projects, branches, runs and units.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

llvm::Expected<v1::ListProjectsResponse> list_projects(Transaction &tx,
                                                       const v1::ListProjectsRequest &request);
llvm::Expected<v1::ListBranchesResponse> list_branches(Transaction &tx,
                                                       const v1::ListBranchesRequest &request);
llvm::Expected<v1::ListRunsResponse> list_runs(Transaction &tx, const v1::ListRunsRequest &request);
llvm::Expected<v1::ListUnitsResponse> list_units(Transaction &tx,
                                                 const v1::ListUnitsRequest &request);

} // namespace dwarfcov
