// Tests of the job queue, the rate limiter and the LRU cache. Each test supplies the time.

#include "server/jobs/job_queue.h"
#include "server/rpc/rate_limiter.h"
#include "support/lru_cache.h"

#include <gmock/gmock.h>
#include <numeric>
#include <random>

namespace dwarfcov {
namespace {

using namespace std::chrono_literals;

const JobQueue::Time start;

class Jobs : public testing::Test {
protected:
  std::shared_ptr<ActiveRun> add_run(int64_t id, size_t jobs, const std::string &project = "p",
                                     const std::string &build = "b") {
    auto run = std::make_shared<ActiveRun>(ActiveRun{.id = id, .project = project});
    run->plan.set_build(build);
    std::vector<int64_t> positions(jobs);
    std::iota(positions.begin(), positions.end(), 0);
    job_queue.add(run, positions);
    return run;
  }

  void add_worker() {
    v1::WorkerStatus worker;
    worker.set_name("w");
    worker.set_slots(1);
    job_queue.register_worker(worker, {queue_name("b", "")}, JobQueue::Time::max());
  }

  JobQueue job_queue;
};

TEST_F(Jobs, EachProjectHasTwoOffersOutAndOnlyWhereAWorkerListens) {
  add_run(1, 1000);
  add_run(2, 3, "q");
  add_run(3, 3, "p", "another build");
  EXPECT_THAT(job_queue.make_offers(start), testing::IsEmpty());
  add_worker();
  std::vector<int64_t> runs;
  for (const JobQueue::Offer &offer : job_queue.make_offers(start))
    runs.push_back(offer.job.run->id);
  EXPECT_THAT(runs, testing::ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(job_queue.make_offers(start), testing::IsEmpty());
  EXPECT_EQ(job_queue.why_no_worker(1), "");
  EXPECT_THAT(job_queue.why_no_worker(3), testing::StartsWith("no worker"));
}

TEST_F(Jobs, ProjectsTakeTurnsHoweverManyRunsTheyHave) {
  for (int64_t id : {1, 2, 3})
    add_run(id, 9);
  add_run(4, 9, "q");
  std::vector<int64_t> runs(8);
  for (int64_t &run : runs)
    if (std::optional<Job> job = job_queue.take_locally())
      run = job->run->id;
  EXPECT_THAT(runs, testing::ElementsAre(1, 4, 2, 4, 3, 4, 1, 4));
}

TEST_F(Jobs, ALeaseKeepsOthersOutUntilItRunsOut) {
  Job job{add_run(1, 1), 0};
  EXPECT_TRUE(job_queue.lease(job, "a", start + 1s));
  EXPECT_FALSE(job_queue.lease(job, "b", start + 9s));
  EXPECT_TRUE(job_queue.lease(job, "a", start + 3s));
  EXPECT_THAT(job_queue.expire(start + 2s), testing::IsEmpty());
  EXPECT_THAT(job_queue.expire(start + 4s), testing::SizeIs(1));
  EXPECT_TRUE(job_queue.lease(job, "b", start + 9s));
}

TEST_F(Jobs, AJobThatCrashesWorkersDoesNotFailItsNeighbour) {
  std::shared_ptr<ActiveRun> run = add_run(1, 2);
  Job crashing{run, 0}, neighbour{run, 1};
  for (int crash = 0; crash < 3; ++crash) {
    EXPECT_FALSE(job_queue.next_exhausted());
    EXPECT_TRUE(job_queue.lease(crashing, "w", start));
    EXPECT_EQ(job_queue.lease(neighbour, "w", start), crash == 0);
    job_queue.expire(start + 1s);
  }
  EXPECT_EQ(job_queue.next_exhausted().value_or(neighbour).position, 0);
  EXPECT_TRUE(job_queue.lease(neighbour, "w", start));
}

TEST_F(Jobs, NoOrderOfEventsLosesOrDoublesAJob) {
  add_worker();
  for (int64_t seed = 1; seed <= 100; ++seed) {
    std::mt19937 dice(seed);
    std::shared_ptr<ActiveRun> run = add_run(seed, 20);
    std::set<int64_t> done;
    for (JobQueue::Time now = start; done.size() < 20; now += 1s) {
      Job job{run, static_cast<int64_t>(dice() % 20)};
      std::string worker(1, "abc"[dice() % 3]);
      std::function<void()> events[] = {[&] { job_queue.make_offers(now); },
                                        [&] { job_queue.lease(job, worker, now + 9s); },
                                        [&] { job_queue.release(job, worker, dice() % 2); },
                                        [&] { job_queue.withdraw({.job = job}); },
                                        [&] { job_queue.expire(now); },
                                        [&] { job_queue.done(job), done.insert(job.position); }};
      events[dice() % std::size(events)]();
      while (std::optional<Job> exhausted = job_queue.next_exhausted()) {
        job_queue.done(*exhausted);
        ASSERT_TRUE(done.insert(exhausted->position).second) << seed;
      }
      ASSERT_EQ(job_queue.load().waiting_jobs() + job_queue.load().running_jobs(), 20 - done.size())
          << seed;
    }
    EXPECT_EQ(job_queue.next_finished(), run);
    job_queue.remove(seed);
  }
}

TEST(Rate, FiveSecondsCanBeSavedUpAndNoMore) {
  RateLimiter limiter(10);
  auto admitted = [&](const std::string &caller, JobQueue::Time now) {
    int count = 0;
    while (limiter.admit(caller, now))
      ++count;
    return count;
  };
  EXPECT_EQ(admitted("a", start), 50);
  EXPECT_EQ(admitted("b", start), 50);
  EXPECT_EQ(admitted("a", start + 2s), 20);
  EXPECT_EQ(admitted("a", start + 1h), 50);
}

TEST(Cache, DropsTheLeastRecentlyUsedAndNeverTakesWhatCannotFit) {
  LruCache<std::string> cache(25'000);
  auto text = std::make_shared<std::string>();
  cache.add("a", text, 10'000);
  cache.add("b", text, 10'000);
  cache.find("a");
  cache.add("c", text, 10'000);
  cache.add("huge", text, 30'000);
  EXPECT_TRUE(cache.find("a") && cache.find("c"));
  EXPECT_FALSE(cache.find("b") || cache.find("huge"));
}

} // namespace
} // namespace dwarfcov
