// Finds the measured commit that is a branch's tip. Runs arrive in any order, dates can be wrong,
// and a commit can be recorded on the wrong branch, so ancestry decides wherever it is known.
#pragma once

#include "dwarfcov/v1/submission.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// Returns the latest commit measured on `branch` that is no ancestor of another such commit. The
/// commit "worktree" is the tip only of a branch that has no other.
std::optional<int64_t> tip_of_branch(Transaction &tx, int64_t series, const std::string &branch);

/// Returns the project's default branch if `series` has results on it, or else "main" or "master"
/// likewise. Nothing if it has none of these.
std::optional<std::string> default_branch(Transaction &tx, int64_t series);
/// Returns the branch with most measured commits, which stands in for a default branch.
std::string most_measured_branch(Transaction &tx, int64_t series);

/// Returns the newest failed or partial run on `branch` that came after `run`, which is at the tip:
/// a rerun, or one of a later commit that has no results.
std::optional<int64_t> failure_after(Transaction &tx, int64_t series, const std::string &branch,
                                     int64_t tip, int64_t run);

/// Moves to the origin's branch the commit's runs that another branch got by mistake: where git
/// says that the commit was or is not on it, or where the commit shares no history with that
/// branch's others.
void move_misfiled_runs(Transaction &tx, int64_t commit, const v1::Origin &origin);

} // namespace dwarfcov
