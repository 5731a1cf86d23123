// What GitHub Actions or GitLab CI says about the job that we run in.
#pragma once

#include "dwarfcov/v1/submission.pb.h"
#include "llvm/Support/Error.h"

#include <string>

namespace dwarfcov {

/// A field that is not known is empty. Outside a pipeline, all of them are.
struct Pipeline {
  std::string project;
  std::string commit;
  std::string branch;
  std::string default_branch;
  /// The pull request's target, or else the repository's default branch.
  std::string target_branch;
  /// Where the branch was before a push that only added to it.
  std::string previous_commit;

  std::string pull_request;
  /// The tips of the pull request's two branches. The job may run on a merge of them.
  std::string source_commit;
  std::string target_commit;
  std::string merge_base;
  /// In a merge queue or train: the commit on top of which the service has put the change.
  std::string queue_base;

  bool is_tag = false;
  /// The job is GitLab's for the default branch. Merge requests' reports are compared with its own.
  bool is_gitlab_baseline = false;
};

/// `head` is the commit that is checked out, if that is known.
llvm::Expected<Pipeline> read_pipeline(const v1::Commit &head);

} // namespace dwarfcov
