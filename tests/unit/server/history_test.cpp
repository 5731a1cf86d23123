// Which run holds a commit's results, which is the base, and in what order a branch's commits come.

#include "server/store/ancestry.h"
#include "server/store/branches.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "server/store/units.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace dwarfcov {
namespace {

using testing::ElementsAre;

struct Measured {
  std::string commit;
  std::vector<std::string> parents = {};
  /// Each letter stands for one unit.
  std::string units = "ab";
  std::string flag = "-O2";
  bool for_gate = false;
  bool named_files = true;
  v1::Run::State state = v1::Run::STATE_COMPLETE;
  std::string branch = "main";
  int64_t time = 1;
};

class StoredHistory : public testing::Test {
protected:
  static constexpr int64_t series = 1;

  int64_t start(const Measured &given) {
    NewRun run{.request_id = std::to_string(++requests),
               .inputs_digest = given.units + given.flag,
               .units = std::ssize(given.units),
               .named_files = given.named_files,
               .for_gate = given.for_gate};
    run.setup.add_flags(given.flag);
    run.origin.set_project("p");
    run.origin.set_branch(given.branch);
    run.origin.mutable_commit()->set_id(given.commit);
    run.origin.mutable_commit()->set_time(given.time);
    run.origin.mutable_commit()->mutable_parents()->Add(given.parents.begin(), given.parents.end());
    int64_t id = llvm::cantFail(start_run(tx, run)).id;
    for (char unit : given.units)
      add_unit_to_run(tx, id, store_unit(tx, {.key = {unit}, .name = {unit}}), false);
    return id;
  }

  int64_t finish(int64_t id, v1::Run::State state = v1::Run::STATE_COMPLETE) {
    v1::VariantResult stock;
    stock.set_name("stock");
    end_run(tx, id, state, {stock});
    rank_ended_run(tx, id);
    return id;
  }

  int64_t record(const Measured &given) { return finish(start(given), given.state); }
  int64_t id_of(const char *commit) {
    return *tx.find("SELECT id FROM commits WHERE name = ?", commit);
  }
  int64_t best_run(const char *commit) { return runs_of_commit(tx, series, id_of(commit)).at(0); }

  /// Returns the base's run, or 0 if there is none.
  int64_t base(const char *start, int64_t head, const char *branch = "") {
    return find_base(tx, {series, id_of(start), "stock", branch, head}).value_or(Base()).run;
  }

  std::vector<std::string> history_of_main() {
    std::vector<std::string> names;
    for (History::Entry entry :
         load_history(tx, series, "main", *tip_of_branch(tx, series, "main"), 100).entries) {
      Rows row = tx.query("SELECT name FROM commits WHERE id = ?", entry.commit);
      row.next();
      names.push_back(row.text(0) + (entry.placed_by_time ? "?" : ""));
    }
    return names;
  }

  int requests = 0;
  ScratchDirectory scratch = llvm::cantFail(ScratchDirectory::create());
  std::unique_ptr<Database> database = llvm::cantFail(Database::open(scratch.path() + "/db", true));
  Transaction tx = database->write();
};

TEST_F(StoredHistory, NoLookReplacesTheGatesRun) {
  int64_t first = record({.commit = "c", .for_gate = true});
  for (const Measured &look :
       std::vector<Measured>{{.commit = "c", .units = "a"},
                             {.commit = "c", .units = "a", .for_gate = true},
                             {.commit = "c", .units = "bcd"},
                             {.commit = "c", .flag = "-O1"},
                             {.commit = "c", .units = "abc", .state = v1::Run::STATE_PARTIAL},
                             {.commit = "c", .state = v1::Run::STATE_FAILED}}) {
    EXPECT_EQ(outranking_run(tx, record(look)), first) << look.units << look.flag;
    EXPECT_EQ(best_run("c"), first);
  }
}

TEST_F(StoredHistory, AnEqualOrFullerRunReplacesTheResults) {
  for (const Measured &better :
       std::vector<Measured>{{.commit = "c", .state = v1::Run::STATE_PARTIAL},
                             {.commit = "c", .units = "x"},
                             {.commit = "c", .units = "x", .flag = "-O1"},
                             {.commit = "c", .units = "a", .for_gate = true},
                             {.commit = "c", .units = "ab"},
                             {.commit = "c", .units = "bcd", .named_files = false}}) {
    int64_t run = record(better);
    EXPECT_EQ(best_run("c"), run) << better.units << better.flag;
  }
}

TEST_F(StoredHistory, ALookThatEndsFirstDoesNotOutrankAnEarlierRun) {
  int64_t whole = start({.commit = "c"});
  int64_t look = record({.commit = "c", .units = "a"});
  finish(whole);
  EXPECT_EQ(outranking_run(tx, look), whole);
}

TEST_F(StoredHistory, TheWorkTreesLatestRunCountsHoweverSmall) {
  record({.commit = "worktree"});
  int64_t smaller = record({.commit = "worktree", .units = "a"});
  EXPECT_EQ(best_run("worktree"), smaller);
}

TEST_F(StoredHistory, TheBaseIsTheNearestCompleteRunAlongFirstParents) {
  int64_t root = record({.commit = "root"});
  record({.commit = "side", .parents = {"root"}, .branch = "topic"});
  record({.commit = "broken", .parents = {"root"}, .state = v1::Run::STATE_PARTIAL});
  int64_t head = record({.commit = "merge", .parents = {"broken", "side"}, .branch = "topic"});
  EXPECT_EQ(base("broken", head), root);
  EXPECT_EQ(base("merge", head), head);
  EXPECT_EQ(base("merge", head, "main"), root);
  EXPECT_EQ(base("merge", head, "unknown"), 0);
}

TEST_F(StoredHistory, ALookGivesWayOnlyToAHeadThatNeedsMore) {
  int64_t whole = record({.commit = "one"});
  int64_t look = record({.commit = "two", .parents = {"one"}, .units = "a"});
  EXPECT_EQ(base("two", record({.commit = "x", .units = "abc"})), whole);
  EXPECT_EQ(base("two", record({.commit = "y", .units = "ac"})), look);
  EXPECT_THAT(possible_bases(tx, {series, id_of("two"), "stock"}), ElementsAre(look, whole));
}

TEST_F(StoredHistory, AWholeBuildThatDroppedAUnitIsStillTheBase) {
  record({.commit = "one"});
  int64_t dropped = record(
      {.commit = "two", .parents = {"one"}, .units = "a", .for_gate = true, .named_files = false});
  EXPECT_EQ(base("two", record({.commit = "revert"})), dropped);
}

TEST_F(StoredHistory, AncestryOrdersABranchWhateverTheDatesAndUploads) {
  record({.commit = "m", .parents = {"b", "x"}, .time = 2});
  record({.commit = "a", .time = 9});
  record({.commit = "x", .parents = {"a"}, .branch = "topic", .time = 5});
  record({.commit = "b", .parents = {"a"}, .time = 7});
  record({.commit = "worktree", .parents = {"m"}, .time = 20});
  EXPECT_THAT(history_of_main(), ElementsAre("a", "b", "m"));
}

TEST_F(StoredHistory, WhereAncestryRunsOutTheDateDecides) {
  record({.commit = "new", .parents = {"unmeasured"}, .time = 30});
  record({.commit = "old", .time = 10});
  EXPECT_THAT(history_of_main(), ElementsAre("old?", "new"));
}

} // namespace
} // namespace dwarfcov
