// Drives runs to their end: keeps the job queue in step with the database, compiles on its own
// threads, and ends each run when its jobs are done. A step that fails through the machine's fault,
// as on a full disk, is retried until it works, and meanwhile shows as the run's hold-up.
#pragma once

#include "server/compile/compile_unit.h"
#include "server/jobs/job_queue.h"
#include "server/observe/log.h"
#include "server/observe/server_metrics.h"
#include "server/store/group_commit.h"

#include <condition_variable>
#include <thread>

namespace dwarfcov {

class Scheduler {
public:
  Scheduler(Database &database, Toolchains &toolchains, const CompileSettings &settings,
            size_t slots, Log log, ServerMetrics &metrics);
  /// Stops the compilers. Their jobs stay queued.
  ~Scheduler();

  /// Nothing is compiled and no run with jobs ends until this is called.
  void start_threads();
  /// Puts the stored jobs of `run` in the queue, unless they are there or the run has ended.
  void schedule_run(int64_t run);
  void schedule_stored_runs();
  /// Cancels `run`. With `withdraw`, the run goes on if other requests have asked for it too.
  void cancel(int64_t run, bool withdraw);
  /// Starts no more compiles, and waits for those in progress.
  void drain(std::chrono::seconds grace);

  /// Finishes `job` without compiling, if another run has stored the same unit since.
  llvm::Expected<bool> try_reuse(const Job &job);
  /// Commits the result, unless the job has one already.
  llvm::Error finish(const Job &job, const v1::JobOutput &output);
  /// Takes back a job that `worker` could not do. An empty `worker` is the server itself.
  void release(const Job &job, const std::string &worker, const std::string &fault, bool killed);

  /// Runs `change` on the job queue under the lock, and wakes the threads that wait for a change.
  template <typename Change> auto update(Change change) {
    std::scoped_lock lock(mutex);
    ++queue_version;
    queue_changed.notify_all();
    return change(job_queue);
  }
  /// Runs `use` on the job queue under the lock, and wakes nobody.
  template <typename Use> auto with_queue(Use use) {
    std::scoped_lock lock(mutex);
    return use(job_queue);
  }
  /// Waits for the queue to change. Returns the value to pass as `seen` the next time.
  uint64_t wait_for_update(uint64_t seen, std::chrono::milliseconds timeout,
                           const std::stop_token &stop);
  /// Waits in the same way for any run to end.
  uint64_t wait_for_end(uint64_t seen, std::chrono::milliseconds timeout);

  /// Returns the last error of `run`, unless the run has advanced since.
  std::string fault_of(int64_t run);
  /// Returns that error, or else why nobody can work on the run. It is empty if all is well.
  std::string hold_up_of(const v1::Run &run);
  void set_broker_fault(std::string fault);
  v1::Load load();

private:
  void compile_jobs(const std::stop_token &stop);
  void compile(const Job &job, const std::stop_token &stop);
  /// Expires leases, fails exhausted jobs and ends finished runs, until `stop`.
  void run_maintenance(const std::stop_token &stop);
  void check_toolchains();
  llvm::Error finalize(const ActiveRun &run);
  void remove_ended_run(int64_t run, const std::string &state);
  /// Runs `work`, and records its failure as the fault of `run`.
  llvm::Error try_for_run(int64_t run, llvm::function_ref<llvm::Error()> work);
  void record_fault(int64_t run, const std::string &fault);
  void mark_done(const Job &job, const char *outcome);
  std::string hold_up_of_locked(int64_t run) const;

  Database &database;
  GroupCommit result_commits{database};
  Toolchains &toolchains;
  SpareTrees spare_trees;
  CompileSettings settings;
  size_t slots;
  Log log;
  ServerMetrics &metrics;

  std::mutex mutex;
  JobQueue job_queue;
  std::condition_variable_any queue_changed;
  uint64_t queue_version = 0;
  std::condition_variable run_ended;
  uint64_t ended_runs = 0;
  std::map<int64_t, std::string> faults;
  /// The runs that are kept out of the job queue because their toolchain is missing or changed.
  std::set<int64_t> waiting_for_toolchain;
  std::string broker_fault;
  bool draining = false;
  std::vector<std::jthread> threads;
};

} // namespace dwarfcov
