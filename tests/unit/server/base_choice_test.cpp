// Which commits `ci` tries as the base, from what the pipeline and git have said.

#include "client/ci/base.h"

#include <gmock/gmock.h>

namespace dwarfcov {
namespace {

using testing::ElementsAre;

/// For the commit "head", whose target is main. "head@main" is a search among its ancestors.
std::vector<std::string> tried(const std::string &branch, const std::vector<std::string> &parents,
                               const Pipeline &pipeline,
                               const std::optional<std::string> &merge_base) {
  v1::Origin origin;
  origin.set_branch(branch);
  origin.mutable_commit()->set_id("head");
  origin.mutable_commit()->mutable_parents()->Add(parents.begin(), parents.end());
  std::vector<std::string> names;
  for (const BaseCandidate &candidate : base_candidates(origin, pipeline, "main", merge_base))
    names.push_back(candidate.commit + (candidate.branch.empty() ? "" : "@" + candidate.branch));
  return names;
}

TEST(BaseChoice, TheDefaultBranchTakesItsFirstParentAndThenItsPlaceBeforeThePush) {
  EXPECT_THAT(tried("main", {"first", "second"}, {.previous_commit = "before"}, {}),
              ElementsAre("first", "before"));
}

TEST(BaseChoice, ATopicTakesTheMergeBaseAlone) {
  EXPECT_THAT(tried("topic", {"parent"}, {}, "fork"), ElementsAre("fork"));
}

TEST(BaseChoice, ATopicWithoutCommitsOfItsOwnTakesItsParent) {
  EXPECT_THAT(tried("topic", {"parent"}, {}, "head"), ElementsAre("parent"));
}

TEST(BaseChoice, AShallowTopicNeverTakesItsOwnParent) {
  EXPECT_THAT(tried("topic", {"parent"}, {.target_commit = "tip"}, {}),
              ElementsAre("head@main", "tip"));
}

TEST(BaseChoice, AServicesMergeCommitTakesItsFirstParent) {
  Pipeline job{.commit = "head", .pull_request = "7", .source_commit = "own"};
  EXPECT_THAT(tried("topic", {"tip", "own"}, job, "fork"), ElementsAre("tip", "head@main"));
  job.source_commit = "head"; // The author has merged main in.
  EXPECT_THAT(tried("topic", {"own", "tip"}, job, "fork"), ElementsAre("fork"));
}

TEST(BaseChoice, TheMergeBaseThatGitLabNamesComesBeforeGits) {
  Pipeline job{.target_branch = "main", .pull_request = "7", .merge_base = "named"};
  EXPECT_THAT(tried("topic", {"parent"}, job, "fork"), ElementsAre("named", "head@main"));
}

} // namespace
} // namespace dwarfcov
