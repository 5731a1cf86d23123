#include "client/ci/base.h"

#include "support/files.h"
#include "support/text.h"

namespace dwarfcov {
namespace {

constexpr size_t commits_to_fetch = 500;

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
  if (is_synthetic_merge(head, pipeline)) {
    candidates = {{head.parents(0), "the first parent of the pull request's merge commit"},
                  search_on(target)};
    if (!pipeline.target_commit.empty())
      candidates.push_back(
          {pipeline.target_commit, "the target's tip when the pull request last changed"});
    return candidates;
  }
  if (!pipeline.queue_base.empty() && target == pipeline.target_branch)
    return {{pipeline.queue_base, "the commit below this one in the merge queue"},
            search_on(target)};
  if (pipeline.is_tag && !head.parents().empty())
    return {{head.parents(0), "the first parent of the tagged commit"}, search_on(target)};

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

namespace {

class BaseFinder {
public:
  BaseFinder(Connection &connection, const Identity &identity, const v1::RunSelector &wanted,
             uint64_t head_run, std::string target)
      : connection(connection), identity(identity), origin(identity.origin()), wanted(wanted),
        head_run(head_run), target(std::move(target)) {}

  llvm::Expected<ChosenBase> run();

private:
  std::vector<BaseCandidate> candidates() const;
  llvm::Expected<std::optional<ChosenBase>> try_candidate(const BaseCandidate &candidate) const;
  std::string fetch_history(const ScratchDirectory &scratch);
  llvm::Expected<bool> has_history() const;

  Connection &connection;
  const Identity &identity;
  v1::Origin origin;
  const v1::RunSelector &wanted;
  uint64_t head_run;
  std::string target;
  /// The commits that a shallow clone lacks, once they are fetched.
  std::optional<Repository> fetched;
};

std::vector<BaseCandidate> BaseFinder::candidates() const {
  const std::string &head = origin.commit().id();
  const std::optional<Repository> &repository = fetched ? fetched : identity.checkout();
  std::optional<std::string> merge_base;
  if (repository && !target.empty() && origin.branch() != target)
    merge_base =
        repository->merge_base(head == worktree_commit ? "HEAD" : head,
                               {"origin/" + target, target, identity.pipeline().target_commit});
  return base_candidates(origin, identity.pipeline(), target, merge_base);
}

llvm::Expected<std::optional<ChosenBase>>
BaseFinder::try_candidate(const BaseCandidate &candidate) const {
  v1::FindBaseRequest request;
  *request.mutable_start() = wanted;
  request.mutable_start()->set_commit(candidate.commit);
  request.set_branch(candidate.branch);
  request.set_head_run_id(head_run);
  if (fetched && candidate.branch.empty())
    if (auto line = llvm::expectedToOptional(fetched->first_parents(candidate.commit)))
      for (const v1::Commit &commit : llvm::ArrayRef(*line).take_front(commits_to_fetch))
        if (!commit.parents().empty())
          request.add_ancestors(commit.parents(0));
  std::optional<v1::FindBaseResponse> found;
  if (llvm::Error error = connection.find(&Connection::Stub::FindBase, request).moveInto(found))
    return error;
  if (!found || (!found->is_ancestor() && !candidate.branch.empty()))
    return std::nullopt;
  std::string role = candidate.role;
  if (found->is_ancestor() && candidate.branch.empty())
    role = "the nearest measured ancestor of " + commit_text(candidate.commit) + ", " + role +
           ", which has no complete run";
  return ChosenBase{selector_of(found->run()),
                    "The base is " + commit_text(found->run().commit()) + ", " + role + "."};
}

/// Returns a sentence for the report if the history cannot be fetched.
std::string BaseFinder::fetch_history(const ScratchDirectory &scratch) {
  if (llvm::Error error =
          identity.checkout()
              ->fetch_history(scratch.path(), origin.commit().id(), target, commits_to_fetch)
              .moveInto(fetched)) {
    // git's message may quote an address with a password.
    llvm::consumeError(std::move(error));
    return " This clone is shallow, and origin did not give its history; clone more deeply.";
  }
  return "";
}

llvm::Expected<bool> BaseFinder::has_history() const {
  if (origin.commit().parents().empty())
    return false;
  v1::GetTrendRequest request;
  request.set_project(wanted.project());
  request.set_series(wanted.series());
  request.set_branch(target.empty() ? origin.branch() : target);
  request.add_variants(wanted.variant());
  request.set_verdicts(v1::GetTrendRequest::VERDICTS_NONE);
  llvm::Expected<std::optional<v1::Trend>> trend =
      connection.find(&Connection::Stub::GetTrend, request);
  if (!trend)
    return trend.takeError();
  return *trend && llvm::any_of((*trend)->points(), [&](const v1::TrendPoint &point) {
    return !point.partial() && point.commit() != origin.commit().id();
  });
}

llvm::Expected<ChosenBase> BaseFinder::run() {
  std::vector<BaseCandidate> list = candidates();
  std::optional<ChosenBase> base;
  if (!list.empty() && list[0].branch.empty())
    if (llvm::Error error = try_candidate(list[0]).moveInto(base))
      return error;
  if (base)
    return *base;

  ChosenBase none;
  if (llvm::Error error = has_history().moveInto(none.has_history))
    return error;
  std::optional<ScratchDirectory> scratch;
  std::string shallow_note;
  if (none.has_history && !identity.pipeline().commit.empty() && identity.checkout() &&
      identity.checkout()->is_shallow()) {
    llvm::Expected<ScratchDirectory> made = ScratchDirectory::create();
    if (!made)
      return made.takeError();
    shallow_note = fetch_history(scratch.emplace(std::move(*made)));
    list = candidates();
  }
  for (const BaseCandidate &candidate : list) {
    if (llvm::Error error = try_candidate(candidate).moveInto(base))
      return error;
    if (base)
      return *base;
  }

  auto named = llvm::find_if(list, [](const BaseCandidate &each) { return each.branch.empty(); });
  none.explanation =
      named == list.end()
          ? "No measured ancestor is known" + (target.empty() ? "" : " on " + target) + "."
          : "Neither " + commit_text(named->commit) + ", " + named->role +
                ", nor a known ancestor of it has a complete run of " + wanted.variant() +
                " whose detail is still kept.";
  none.explanation += shallow_note + " `dwarfcov backfill` measures earlier commits.";
  return none;
}

} // namespace

llvm::Expected<ChosenBase> choose_base(Connection &connection, const Identity &identity,
                                       const v1::RunSelector &wanted, uint64_t head_run,
                                       std::string base_branch) {
  if (base_branch.empty())
    base_branch = identity.pipeline().target_branch;
  if (base_branch.empty() && identity.checkout())
    base_branch = identity.checkout()->default_branch();
  return BaseFinder(connection, identity, wanted, head_run, std::move(base_branch)).run();
}

} // namespace dwarfcov
