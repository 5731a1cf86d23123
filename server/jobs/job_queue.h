// Tracks the state of each job, in memory only. After a restart every job that the database still
// has is pending again, and workers that held one say so in their next heartbeat.
//
//   pending ──offer──▶ offered ──lease──▶ leased ──done──▶ (gone)
//      ▲─── lost by the broker ──┘           │
//      ▲─── released, or the worker died ────┘
//
// A job can also be leased while pending: by the server's own threads, or through an old message.
// Projects take turns, and so do the runs of each. Only a few jobs of a project are on offer at a
// time, so that the broker's first-in, first-out order does not undo that fairness.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "dwarfcov/v1/job.pb.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <stop_token>

namespace dwarfcov {

/// The data that all jobs of a run share. It does not change while the run is in the queue.
struct ActiveRun {
  int64_t id = 0;
  std::string project;
  v1::Plan plan;
  /// A stop is requested when the run leaves the queue.
  std::stop_source stop;
};

struct Job {
  std::shared_ptr<ActiveRun> run;
  int64_t position = 0;

  const v1::PlannedUnit &unit() const { return run->plan.units(position); }
};

/// Names the broker's queue for workers with `build` that serve `project`, or all if it is empty.
std::string queue_name(const std::string &build, const std::string &project);

/// This class is not thread-safe: Scheduler locks around it.
class JobQueue {
public:
  using Time = std::chrono::steady_clock::time_point;
  /// A job fails once its worker or compiler has died this many times.
  static constexpr int max_crashes = 3;

  struct Offer {
    Job job;
    std::string queue;
    /// The message's number in the broker's stream, or 0 until it is published.
    uint64_t sequence = 0;
    /// When to check that the broker still has the message.
    Time recheck_time;
  };
  struct ExpiredLease {
    Job job;
    std::string worker;
  };

  void add(std::shared_ptr<ActiveRun> run, const std::vector<int64_t> &positions);
  void remove(int64_t run);
  /// Returns nothing if the job is done.
  std::optional<Job> find(int64_t run, int64_t position) const;
  /// Returns a run that has no job left, or null.
  std::shared_ptr<ActiveRun> next_finished() const;

  /// Leases the next job to the server itself. Such a lease never expires.
  std::optional<Job> take_locally();
  /// Grants or renews a lease, unless another worker has it. A worker gets only one job at a time
  /// that has lost a worker before, so a job that crashes workers costs each other job one try.
  bool lease(const Job &job, const std::string &worker, Time until);
  /// Ends the lease that `worker` has on the job, if it has one.
  void release(const Job &job, const std::string &worker, bool crashed);
  void done(const Job &job);
  /// Returns a job that has reached max_crashes, and only waits for its failure to be stored.
  std::optional<Job> next_exhausted() const;

  /// Records a heartbeat, and returns whether the worker is new. One without slots is removed.
  bool register_worker(const v1::WorkerStatus &worker, std::set<std::string> queues, Time until);
  /// Forgets silent workers, and returns the jobs that were lost with them.
  std::vector<ExpiredLease> expire(Time now);
  /// Lists the broker's queues that workers read. A healthy worker can reach the broker.
  std::set<std::string> queues_of_workers(bool only_healthy) const;

  /// Tops up every project's offers on the queues that can serve it.
  std::vector<Offer> make_offers(Time recheck_time);
  std::vector<Offer> offers_to_recheck(Time now) const;
  /// Stores the offer's sequence number and recheck time, if the job is still on offer.
  void confirm(const Offer &offer);
  /// Makes an offered job pending again. Returns whether it was still on offer.
  bool withdraw(const Offer &offer);

  bool has_local_leases() const;
  /// Says why no worker can take the run's jobs. It is empty if one can, or no job is pending.
  std::string why_no_worker(int64_t run) const;
  std::vector<std::shared_ptr<ActiveRun>> runs() const;
  /// Returns the numbers of runs and jobs, and the status of each worker.
  v1::Load load() const;

private:
  struct Lease {
    /// The name is empty if the server itself has the lease.
    std::string worker;
    Time until;
  };
  struct RunJobs {
    std::shared_ptr<ActiveRun> run;
    /// The broker's queues that serve the run: the one for all projects, and its project's own.
    std::array<std::string, 2> queues;
    /// Each job, given by its position in the plan, is in exactly one of the next four.
    std::set<int64_t> pending;
    std::map<int64_t, Offer> offered;
    std::map<int64_t, Lease> leased;
    std::set<int64_t> exhausted;
    std::map<int64_t, int> crashes;
    uint64_t last_turn = 0;
  };
  struct LiveWorker {
    v1::WorkerStatus status;
    std::set<std::string> queues;
    Time until;
  };

  RunJobs *jobs_of(const Job &job);
  /// Picks the eligible run whose project, and then itself, has waited longest. It may be null.
  RunJobs *next_in_turn(llvm::function_ref<bool(const RunJobs &)> is_eligible);
  bool has_job_that_lost_a_worker(const std::string &worker) const;

  std::map<int64_t, RunJobs> jobs_by_run;
  uint64_t turns = 0;
  std::map<std::string, LiveWorker> workers;
};

} // namespace dwarfcov
