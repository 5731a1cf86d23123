// Projects, and the graph of their commits.
#pragma once

#include "dwarfcov/v1/submission.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// `what` is for the message: "project".
llvm::Error check_name(const std::string &name, const llvm::Twine &what, bool required);
llvm::Error check_origin(const v1::Origin &origin);

int64_t ensure_project(Transaction &tx, const std::string &name);
llvm::Expected<int64_t> find_project(Transaction &tx, const std::string &name);

/// Stores the commit and its ancestors, and returns the commit's id.
int64_t store_commits(Transaction &tx, int64_t project, const v1::Origin &origin);

/// The first parent first.
std::vector<int64_t> parents_of(Transaction &tx, int64_t commit);

} // namespace dwarfcov
