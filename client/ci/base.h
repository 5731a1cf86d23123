// Chooses what the current commit is compared with.
//
//   a - b - c - d    main       x against b, the merge base, since c and d are not its doing.
//        \       \              m, the merge that a CI service makes up, against d.
//         x ----- m             d against c.
//
// A base without a complete run gives way to its nearest ancestor that has one.
#pragma once

#include "client/connection/connection.h"
#include "client/sources/identity.h"

namespace dwarfcov {

struct BaseCandidate {
  std::string commit;
  /// For the report: "the first parent".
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
  /// Empty if there is none.
  v1::RunSelector run;
  /// A sentence that says which it is and why, or why there is none.
  std::string explanation;
};

/// `wanted` has the project, series and variant. An empty `base_branch` means the pull request's
/// target, or else the repository's default branch.
llvm::Expected<ChosenBase> choose_base(Connection &connection, const Identity &identity,
                                       const v1::RunSelector &wanted, uint64_t head_run,
                                       std::string base_branch);

} // namespace dwarfcov
