#include "client/ci/base.h"

#include "report/wording.h"

namespace dwarfcov {
namespace {

struct Candidate {
  std::string commit;
  std::string role;
  /// If set, `commit` is only where the search for an ancestor on this branch starts.
  std::string branch = {};
};

bool is_made_up_merge(const v1::Commit &head, const Pipeline &pipeline) {
  if (pipeline.pull_request.empty() || head.parents_size() != 2 || head.id() != pipeline.commit)
    return false;
  return pipeline.source_commit.empty() ? pipeline.merge_base.empty()
                                        : pipeline.source_commit != head.id();
}

/// The best first. Later ones are for a clone that is too shallow for the first.
std::vector<Candidate> candidates_for(const Identity &identity, const std::string &target) {
  const Pipeline &pipeline = identity.pipeline();
  const std::optional<Repository> &repository = identity.checkout();
  v1::Commit head = identity.origin().commit();
  std::vector<Candidate> candidates;
  auto search_on = [&](const std::string &branch) {
    return Candidate{head.id(), "the newest known ancestor measured on " + branch, branch};
  };
  if (is_made_up_merge(head, pipeline))
    return {{head.parents(0), "the first parent of the pull request's merge commit"},
            search_on(target)};

  if (target.empty() && identity.branch() != "main" && identity.branch() != "master")
    candidates = {search_on("main"), search_on("master")};
  if (!target.empty() && identity.branch() != target) {
    std::string role = "the merge base with " + target;
    if (!pipeline.merge_base.empty() && target == pipeline.target_branch)
      return {{pipeline.merge_base, role}, search_on(target)};
    std::optional<std::string> merge_base;
    if (repository)
      merge_base = repository->merge_base(head.id() == worktree_commit ? "HEAD" : head.id(),
                                          {"origin/" + target, target, pipeline.target_commit});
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

} // namespace

llvm::Expected<ChosenBase> choose_base(Connection &connection, const Identity &identity,
                                       const v1::RunSelector &wanted, uint64_t head_run,
                                       std::string base_branch) {
  if (base_branch.empty())
    base_branch = identity.pipeline().target_branch;
  if (base_branch.empty() && identity.checkout())
    base_branch = identity.checkout()->default_branch();

  std::string missing;
  for (const Candidate &candidate : candidates_for(identity, base_branch)) {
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
