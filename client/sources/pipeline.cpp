#include "client/sources/pipeline.h"

#include "support/files.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Process.h"

namespace dwarfcov {
namespace {

std::string variable(llvm::StringRef name) {
  return as_message(llvm::sys::Process::GetEnv(name).value_or(""));
}

/// The value at a path such as "pull_request.base.sha", as text.
std::string field(const llvm::json::Value &event, llvm::StringRef path) {
  const llvm::json::Value *value = &event;
  for (llvm::StringRef key : llvm::split(path, '.'))
    if (value = value->getAsObject() ? value->getAsObject()->get(key) : nullptr; !value)
      return "";
  if (value->getAsNull())
    return "";
  return value->getAsString() ? value->getAsString()->str() : llvm::formatv("{0}", *value).str();
}

/// A fork's "main" must not join the trend of ours.
std::string branch_of_pull_request(const Pipeline &pipeline, const std::string &name,
                                   bool is_fork) {
  return is_fork || name == pipeline.target_branch ? "pull/" + pipeline.pull_request : name;
}

llvm::Expected<Pipeline> read_github(const v1::Commit &head) {
  llvm::json::Value event = nullptr;
  if (std::string path = variable("GITHUB_EVENT_PATH"); !path.empty()) {
    llvm::Expected<std::string> text = read_file(path);
    if (!text)
      return llvm::createStringError("GITHUB_EVENT_PATH: " + llvm::toString(text.takeError()));
    if (llvm::Error error = llvm::json::parse(*text).moveInto(event))
      return llvm::createFileError(path, std::move(error));
  }
  Pipeline pipeline{.project =
                        llvm::StringRef(variable("GITHUB_REPOSITORY")).split('/').second.str(),
                    .commit = variable("GITHUB_SHA"),
                    .target_branch = variable("GITHUB_BASE_REF"),
                    .pull_request = field(event, "pull_request.number"),
                    .source_commit = field(event, "pull_request.head.sha"),
                    .target_commit = field(event, "pull_request.base.sha")};
  std::string full_ref = variable("GITHUB_REF");
  llvm::StringRef ref = full_ref;
  // Under pull_request_target the job is the target branch's, unless it checks out the request.
  if (ref.starts_with("refs/heads/") && !pipeline.pull_request.empty()) {
    if (head.id() == pipeline.commit || head.id().empty())
      pipeline = {.project = pipeline.project, .commit = pipeline.commit};
    else if (head.parents_size() == 2 && head.parents(1) == pipeline.source_commit)
      pipeline.commit = head.id();
  }
  pipeline.default_branch = field(event, "repository.default_branch");
  pipeline.is_tag = ref.starts_with("refs/tags/");
  pipeline.queue_base = field(event, "merge_group.base_sha");
  if (!pipeline.queue_base.empty()) {
    // The ref is refs/heads/gh-readonly-queue/TARGET/pr-NUMBER-HASH.
    std::string target = field(event, "merge_group.base_ref");
    pipeline.target_branch = llvm::StringRef(target).split("refs/heads/").second;
    pipeline.pull_request = ref.rsplit("/pr-").second.split('-').first;
    pipeline.branch = "pull/" + pipeline.pull_request;
    return pipeline;
  }
  if (pipeline.pull_request.empty() && ref.consume_front("refs/pull/"))
    pipeline.pull_request = ref.split('/').first;
  if (pipeline.target_branch.empty())
    pipeline.target_branch = pipeline.default_branch;

  if (!pipeline.pull_request.empty())
    pipeline.branch = branch_of_pull_request(pipeline, variable("GITHUB_HEAD_REF"),
                                             field(event, "pull_request.head.repo.full_name") !=
                                                 field(event, "pull_request.base.repo.full_name"));
  else if (ref.consume_front("refs/heads/"))
    pipeline.branch = ref;
  if (field(event, "forced") == "false" && field(event, "created") != "true")
    pipeline.previous_commit = field(event, "before");
  return pipeline;
}

Pipeline read_gitlab() {
  Pipeline pipeline{.project = variable("CI_PROJECT_NAME"),
                    .commit = variable("CI_COMMIT_SHA"),
                    .branch = variable("CI_COMMIT_BRANCH"),
                    .default_branch = variable("CI_DEFAULT_BRANCH"),
                    .target_branch = variable("CI_DEFAULT_BRANCH"),
                    .pull_request = variable("CI_MERGE_REQUEST_IID")};
  pipeline.is_tag = !variable("CI_COMMIT_TAG").empty();
  if (pipeline.pull_request.empty()) {
    pipeline.is_gitlab_baseline =
        !pipeline.branch.empty() && pipeline.branch == pipeline.target_branch;
    return pipeline;
  }
  pipeline.target_branch = variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME");
  pipeline.branch = branch_of_pull_request(
      pipeline, variable("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"),
      variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != variable("CI_MERGE_REQUEST_PROJECT_ID"));
  // These two are set only when the job runs on a merge.
  pipeline.source_commit = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA");
  pipeline.target_commit = variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA");
  pipeline.merge_base = variable("CI_MERGE_REQUEST_DIFF_BASE_SHA");
  // A fast-forward train rebases the request, so it has no merge commit and a new merge base.
  if (variable("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train")
    pipeline.queue_base = pipeline.target_commit;
  return pipeline;
}

} // namespace

llvm::Expected<Pipeline> read_pipeline(const v1::Commit &head) {
  if (variable("GITHUB_ACTIONS") == "true")
    return read_github(head);
  return variable("GITLAB_CI") == "true" ? read_gitlab() : Pipeline();
}

} // namespace dwarfcov
