// Who has which job. This lives in memory only: after a restart every job that the database still
// has is pending again, and workers that held one say so in their next heartbeat.
//
//   pending ──offer──▶ offered ──lease──▶ leased ──done──▶ (gone)
//      ▲─── lost by the broker ──┘           │
//      ▲─── given back, or the worker died ──┘
//
// A job can also be leased while pending: by the server's own threads, or through an old message.
// Projects take turns, and so do the runs of each. Only a few jobs of a project are on offer at a
// time, so that this survives the broker's first-in, first-out order.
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

/// What does not change while a run is on the job_queue.
struct ActiveRun {
  int64_t id = 0;
  std::string project;
  v1::Plan plan;
  /// Requested when it leaves the job_queue.
  std::stop_source stop;
};

struct Job {
  std::shared_ptr<ActiveRun> run;
  int64_t position = 0;

  const v1::PlannedUnit &unit() const { return run->plan.units(position); }
};

/// The queue of workers with this build that work for `project` alone, or for all if it is empty.
std::string queue_name(const std::string &build, const std::string &project);

/// Not thread-safe.
class JobQueue {
public:
  using Time = std::chrono::steady_clock::time_point;
  /// How many workers a job may take down before it fails.
  static constexpr int max_crashes = 3;

  struct Offer {
    Job job;
    std::string queue;
    /// In the broker's stream; 0 until it is published.
    uint64_t sequence = 0;
    /// When to see whether the broker still has it.
    Time recheck_time;
  };
  struct ExpiredLease {
    Job job;
    std::string worker;
  };

  void add(std::shared_ptr<ActiveRun> run, const std::vector<int64_t> &positions);
  void remove(int64_t run);
  /// Nothing if it is done.
  std::optional<Job> find(int64_t run, int64_t position) const;
  /// A run with no job left.
  std::shared_ptr<ActiveRun> next_finished() const;

  /// Leases the next job to the server itself, which needs no renewing.
  std::optional<Job> take_locally();
  /// Grants or renews a lease. It refuses a job that another has, and keeps apart jobs that have
  /// lost a worker, so that a deadly one takes each of its neighbours down only once.
  bool lease(const Job &job, const std::string &worker, Time until);
  /// Does nothing unless `worker` has it.
  void release(const Job &job, const std::string &worker, bool crashed);
  void done(const Job &job);
  /// A job that has reached max_deaths, and only waits for its failure to be stored.
  std::optional<Job> next_exhausted() const;

  /// Returns whether it is new.
  bool register_worker(const v1::WorkerStatus &worker, std::set<std::string> queues, Time until);
  /// Forgets silent workers, and returns the jobs that were lost with them.
  std::vector<ExpiredLease> expire(Time now);
  /// The broker's queues that workers ask for. A healthy worker is one that can reach the broker.
  std::set<std::string> queues_of_workers(bool only_healthy) const;

  /// Tops up every project's offers on the queues that can serve it.
  std::vector<Offer> make_offers(Time recheck_time);
  std::vector<Offer> offers_to_recheck(Time now) const;
  /// Stores the sequence and the time, unless the job has moved on.
  void confirm(const Offer &offer);
  /// Returns whether it was still on offer.
  bool withdraw(const Offer &offer);

  bool has_local_leases() const;
  /// Why no worker can take the run's jobs. Empty if one can, or none is left to take.
  std::string why_no_worker(int64_t run) const;
  std::vector<std::shared_ptr<ActiveRun>> runs() const;
  /// Fills in the counts and the workers.
  v1::Load load() const;

private:
  struct Lease {
    /// Empty for the server itself.
    std::string worker;
    Time until;
  };
  struct RunJobs {
    std::shared_ptr<ActiveRun> run;
    /// For all projects' workers, and for its own project's.
    std::array<std::string, 2> queues;
    /// Each job is in one of these four.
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
  /// Null if none is eligible.
  RunJobs *next_in_turn(llvm::function_ref<bool(const RunJobs &)> is_eligible);
  bool has_job_that_lost_a_worker(const std::string &worker) const;

  std::map<int64_t, RunJobs> jobs_by_run;
  uint64_t turns = 0;
  std::map<std::string, LiveWorker> workers;
};

} // namespace dwarfcov
