// What GitHub Actions or GitLab CI says about the job that we run in.
#pragma once

#include "llvm/Support/Error.h"

#include <string>

namespace dwarfcov {

/// A field that is not known is empty. Outside a pipeline, all of them are.
struct Pipeline {
  std::string project;
  std::string commit;
  std::string branch;
  /// The pull request's target, or else the repository's default branch.
  std::string target_branch;
  /// Where the branch was before a push that only added to it.
  std::string previous_commit;

  std::string pull_request;
  /// The tips of the pull request's two branches. The job may run on a merge of them.
  std::string source_commit;
  std::string target_commit;
  std::string merge_base;
};

llvm::Expected<Pipeline> read_pipeline();

} // namespace dwarfcov
