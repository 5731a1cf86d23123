// Deletes and renames what a project has stored. Each is one transaction.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// Returns the name of the project that `request` is about.
llvm::Expected<std::string> project_to_delete_from(Transaction &tx,
                                                   const v1::DeleteRequest &request);

/// Units and blobs that other runs have stay. Nothing else does, in the file or in its log.
llvm::Expected<v1::DeleteResponse> delete_runs(Database &database, const std::string &project,
                                               const v1::DeleteRequest &request);

llvm::Expected<v1::RenameResponse> rename(Database &database, const v1::RenameRequest &request);

} // namespace dwarfcov
