// Chooses what the current commit is compared with.
//
//   a - b - c - d    main       x against b, the merge base, since it did not cause c or d.
//        \       \              m, a CI service's synthetic merge, against d.
//         x ----- m             d against c.
//
// If the base has no complete run, its nearest ancestor that has one is used instead. Where a
// pipeline's clone is too shallow to tell which that is, the commits are fetched from origin.
#pragma once

#include "client/connection/connection.h"
#include "client/sources/identity.h"

namespace dwarfcov {

struct BaseCandidate {
  std::string commit;
  /// What the report calls this commit, such as "the first parent".
  std::string role;
  /// If set, `commit` is only where the search for an ancestor on this branch starts.
  std::string branch = {};
};

/// The commits to try as the base for a change to the branch `target`, the best first. Later ones
/// are for a clone that is too shallow for the first. `merge_base` is git's, if it found one.
std::vector<BaseCandidate> base_candidates(const v1::Origin &origin, const Pipeline &pipeline,
                                           const std::string &target,
                                           const std::optional<std::string> &merge_base);

struct ChosenBase {
  /// The base's run, or an empty selector if there is no base.
  v1::RunSelector run;
  /// A sentence that says which commit the base is and why, or why there is none.
  std::string explanation;
  /// There is no base, although the target branch has other measured commits.
  bool has_history = false;
};

/// `wanted` has the project, series and variant. An empty `base_branch` means the pull request's
/// target, or else the repository's default branch.
llvm::Expected<ChosenBase> choose_base(Connection &connection, const Identity &identity,
                                       const v1::RunSelector &wanted, uint64_t head_run,
                                       std::string base_branch);

} // namespace dwarfcov
