// What the store and the job queue promise when things happen twice or fail halfway.

#include "server/jobs/run_summary.h"
#include "server/jobs/stored_jobs.h"
#include "server/store/group_commit.h"
#include "server/store/runs.h"
#include "support/error.h"
#include "support/files.h"

#include <gmock/gmock.h>
#include <thread>

namespace dwarfcov {
namespace {

class Store : public testing::Test {
protected:
  int64_t start_one_job() {
    NewRun run{.units = 1};
    run.origin.set_project("p");
    run.origin.mutable_commit()->set_id("c");
    v1::Plan plan;
    plan.add_units()->set_key("key");
    Transaction tx = database->write();
    int64_t id = llvm::cantFail(start_run(tx, run)).id;
    enqueue_plan(tx, id, plan);
    tx.commit();
    return id;
  }

  v1::Run read(int64_t id) {
    Transaction tx = database->read();
    return llvm::cantFail(load_run(tx, id));
  }

  ScratchDirectory scratch = llvm::cantFail(ScratchDirectory::create());
  std::unique_ptr<Database> database = llvm::cantFail(Database::open(scratch.path() + "/db", true));
};

TEST_F(Store, AJobDoneTwiceCountsOnce) {
  int64_t run = start_one_job();
  for (const char *error : {"", "the second try failed"}) {
    Transaction tx = database->write();
    finish_job(tx, run, 0, {.key = "key", .error = error});
    tx.commit();
  }
  EXPECT_EQ(read(run).progress().finished(), 1u);
  EXPECT_EQ(read(run).progress().failed(), 0u);
}

TEST_F(Store, AResultThatWasNotCommittedLeavesItsJob) {
  int64_t run = start_one_job();
  {
    Transaction tx = database->write();
    finish_job(tx, run, 0, {.key = "key"});
  }
  Transaction tx = database->read();
  EXPECT_THAT(pending_jobs(tx, run), testing::ElementsAre(0));
  EXPECT_EQ(find_unit(tx, "key"), std::nullopt);
}

TEST_F(Store, AResultAfterCancellingChangesNothing) {
  int64_t run = start_one_job();
  Transaction tx = database->write();
  end_run(tx, run, v1::Run::STATE_CANCELLED, {});
  finish_job(tx, run, 0, {.key = "key"});
  end_run(tx, run, v1::Run::STATE_COMPLETE, {v1::VariantResult()});
  tx.commit();
  EXPECT_EQ(read(run).state(), v1::Run::STATE_CANCELLED);
  EXPECT_EQ(read(run).variants_size(), 0);
}

TEST_F(Store, AFullDiskIsReportedAndLosesNothing) {
  int64_t run = start_one_job();
  Failure failure = failure_of(guard_store([&] {
    Transaction tx = database->write();
    tx.find("PRAGMA max_page_count = 1"); // SQLite takes this for the present size.
    finish_job(tx, run, 0, {.key = "key", .error = std::string(1 << 20, 'x')});
    tx.commit();
    return llvm::Error::success();
  }));
  EXPECT_EQ(failure.kind, ErrorKind::busy);
  EXPECT_THAT(failure.text, testing::HasSubstr("full"));
  Transaction tx = database->read();
  EXPECT_THAT(pending_jobs(tx, run), testing::ElementsAre(0));
}

TEST_F(Store, AWriteInAGroupIsStoredExactlyIfItSucceeds) {
  GroupCommit group(*database);
  std::array<std::vector<int64_t>, 8> succeeded;
  auto write_some = [&](int64_t writer) {
    for (int64_t id = writer * 100; id < writer * 100 + 20; ++id)
      if (!llvm::errorToBool(guard_store([&] {
            group.write([&](Transaction &tx) {
              tx.execute("INSERT INTO projects (id, name) VALUES (?, nullif(?1, 305))", id);
            });
            return llvm::Error::success();
          })))
        succeeded[writer].push_back(id);
  };
  std::vector<std::jthread> threads(succeeded.size());
  for (auto [writer, thread] : llvm::enumerate(threads))
    thread = std::jthread(write_some, writer);
  threads.clear();

  std::vector<int64_t> expected;
  for (const std::vector<int64_t> &ids : succeeded)
    llvm::append_range(expected, ids);
  EXPECT_EQ(database->read().find_all("SELECT id FROM projects ORDER BY id"), expected);
  EXPECT_THAT(expected, testing::Not(testing::Contains(305)));
  EXPECT_GE(expected.size(), 160u - 8);
}

UnitReport unit_with_code(const std::string &name, const std::string &digest) {
  auto report = std::make_shared<v1::ObjectReport>();
  report->set_code_digest(digest);
  return {name, report};
}

TEST(RunSummary, NamesTheUnitsWhereADebugOnlyVariantChangedTheCode) {
  std::vector stock = {unit_with_code("a.c", "1"), unit_with_code("b.c", "2")};
  std::vector other = {unit_with_code("a.c", "1"), unit_with_code("b.c", "3")};
  v1::VariantResult variant;
  llvm::cantFail(summarize_variant(other, stock, variant));
  EXPECT_THAT(variant.code_mismatches(), testing::IsEmpty());
  variant.set_debug_only(true);
  llvm::cantFail(summarize_variant(other, stock, variant));
  EXPECT_THAT(variant.code_mismatches(), testing::ElementsAre("b.c"));
}

} // namespace
} // namespace dwarfcov
