// Stores projects and the graph of their commits, and checks the names that clients give them.
#pragma once

#include "dwarfcov/v1/submission.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// Checks a name's length and characters. `what` is its noun in messages, such as "project".
llvm::Error check_name(const std::string &name, const llvm::Twine &what, bool required);
llvm::Error check_origin(const v1::Origin &origin);

int64_t ensure_project(Transaction &tx, const std::string &name);
llvm::Expected<int64_t> find_project(Transaction &tx, const std::string &name);

/// Stores the commit and its ancestors, and returns the commit's id.
int64_t store_commits(Transaction &tx, int64_t project, const v1::Origin &origin);

/// Returns the parents in git's order.
std::vector<int64_t> parents_of(Transaction &tx, int64_t commit);

} // namespace dwarfcov
