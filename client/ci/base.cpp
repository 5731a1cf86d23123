#include "client/ci/base.h"

#include "support/text.h"

namespace dwarfcov {
namespace {

bool is_synthetic_merge(const v1::Commit &head, const Pipeline &pipeline) {
  if (pipeline.pull_request.empty() || head.parents_size() != 2 || head.id() != pipeline.commit)
    return false;
  return pipeline.source_commit.empty() ? pipeline.merge_base.empty()
                                        : pipeline.source_commit != head.id();
}

} // namespace

std::vector<BaseCandidate> base_candidates(const v1::Origin &origin, const Pipeline &pipeline,
                                           const std::string &target,
                                           const std::optional<std::string> &merge_base) {
  const v1::Commit &head = origin.commit();
  std::vector<BaseCandidate> candidates;
  auto search_on = [&](const std::string &branch) {
    return BaseCandidate{head.id(), "the newest known ancestor measured on " + branch, branch};
  };
  if (is_synthetic_merge(head, pipeline))
    return {{head.parents(0), "the first parent of the pull request's merge commit"},
            search_on(target)};

  if (target.empty() && origin.branch() != "main" && origin.branch() != "master")
    candidates = {search_on("main"), search_on("master")};
  if (!target.empty() && origin.branch() != target) {
    std::string role = "the merge base with " + target;
    if (!pipeline.merge_base.empty() && target == pipeline.target_branch)
      return {{pipeline.merge_base, role}, search_on(target)};
    if (merge_base && *merge_base != head.id())
      return {{*merge_base, role}};
    if (!merge_base) {
      candidates.push_back(search_on(target));
      if (!pipeline.target_commit.empty())
        candidates.push_back(
            {pipeline.target_commit,
             "the tip of " + target + ", as this clone is too shallow to find the merge base"});
      return candidates; // The first parent may have the very loss that the target lacks.
    }
  }
  if (!head.parents().empty())
    candidates.push_back({head.parents(0), "the first parent"});
  if (!pipeline.previous_commit.empty())
    candidates.push_back({pipeline.previous_commit, "the branch's commit before this push"});
  return candidates;
}

llvm::Expected<ChosenBase> choose_base(Connection &connection, const Identity &identity,
                                       const v1::RunSelector &wanted, uint64_t head_run,
                                       std::string base_branch) {
  if (base_branch.empty())
    base_branch = identity.pipeline().target_branch;
  if (base_branch.empty() && identity.checkout())
    base_branch = identity.checkout()->default_branch();

  v1::Origin origin = identity.origin();
  const std::string &head = origin.commit().id();
  std::optional<std::string> merge_base;
  if (identity.checkout() && !base_branch.empty() && origin.branch() != base_branch)
    merge_base = identity.checkout()->merge_base(
        head == worktree_commit ? "HEAD" : head,
        {"origin/" + base_branch, base_branch, identity.pipeline().target_commit});

  std::string missing;
  for (const BaseCandidate &candidate :
       base_candidates(origin, identity.pipeline(), base_branch, merge_base)) {
    v1::FindBaseRequest request;
    *request.mutable_start() = wanted;
    request.mutable_start()->set_commit(candidate.commit);
    request.set_branch(candidate.branch);
    request.set_head_run_id(head_run);
    std::optional<v1::FindBaseResponse> found;
    if (llvm::Error error = connection.find(&Connection::Stub::FindBase, request).moveInto(found))
      return error;
    std::string named = commit_text(candidate.commit) + ", " + candidate.role;
    if (!found) {
      if (missing.empty() && candidate.branch.empty())
        missing = "Neither " + named + ", nor a known ancestor of it has a complete run of " +
                  wanted.variant() + ".";
      continue;
    }
    std::string start = "The base is " + commit_text(found->run().commit()) + ", ";
    if (found->is_ancestor() && candidate.branch.empty())
      return ChosenBase{selector_of(found->run()),
                        (start + llvm::Twine("the nearest measured ancestor of ") + named +
                         ", which has no complete run.")
                            .str()};
    if (found->is_ancestor() || candidate.branch.empty())
      return ChosenBase{selector_of(found->run()), start + candidate.role + "."};
  }
  return ChosenBase{{},
                    (missing.empty() ? "No measured ancestor is known" +
                                           (base_branch.empty() ? "" : " on " + base_branch) + "."
                                     : missing) +
                        " `dwarfcov backfill` measures earlier commits."};
}

} // namespace dwarfcov
