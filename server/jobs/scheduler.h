// Works through the queued jobs on a few threads. Runs take turns, so that a large one does not
// hold up a small one. It keeps nothing that the database could not tell it again.
#pragma once

#include "server/compile/compile_unit.h"
#include "server/failure.h"
#include "server/store/database.h"

#include <condition_variable>
#include <deque>
#include <thread>

namespace dwarfcov {

class Scheduler {
public:
  Scheduler(Database &database, Toolchains &toolchains, const CompileSettings &settings,
            size_t workers);
  /// Stops the compilers. Their jobs stay queued.
  ~Scheduler();

  /// Takes on the jobs of `run`, unless it has them already or the run has ended.
  void adopt(int64_t run);
  void adopt_all();
  void cancel(int64_t run);

  /// Fails if we had to stop working on `run`, because its results could not be stored.
  llvm::Error check_not_stalled(int64_t run);

  /// Counts changes to any run.
  uint64_t changes();
  void wait_for_change(uint64_t seen, std::chrono::milliseconds timeout);

private:
  struct Active {
    int64_t id = 0;
    v1::Plan plan;
    std::deque<int64_t> pending;
    std::stop_source stop;
  };

  void work(const std::stop_token &stop);
  void run_job(Active &run, int64_t position);
  v1::UnitOutput compile(const Active &run, const v1::PlannedUnit &unit);
  void release(int64_t run, std::optional<Failure> failure = {});
  void announce_change();

  Database &database;
  Toolchains &toolchains;
  CompileSettings settings;

  std::mutex mutex;
  std::condition_variable_any changed;
  uint64_t change_count = 0;
  std::map<int64_t, std::shared_ptr<Active>> active;
  /// The runs with pending jobs, in the order of their next turn.
  std::deque<std::shared_ptr<Active>> turns;
  std::map<int64_t, Failure> stalled;
  std::vector<std::jthread> threads;
};

} // namespace dwarfcov
