#include "server/jobs/scheduler.h"

#include "server/jobs/run_summary.h"
#include "server/jobs/stored_jobs.h"
#include "server/store/runs.h"
#include "support/retry.h"

namespace dwarfcov {

using namespace std::chrono_literals;

constexpr auto retry_delay = 500ms;

Scheduler::Scheduler(Database &database, Toolchains &toolchains, const CompileSettings &settings,
                     size_t slots, Log log, ServerMetrics &metrics)
    : database(database), toolchains(toolchains), settings(settings), slots(slots), log(log),
      metrics(metrics) {
  this->settings.toolchains = &toolchains;
  this->settings.spare_trees = &spare_trees;
}

void Scheduler::start_threads() {
  threads.emplace_back([this](const std::stop_token &stop) { run_maintenance(stop); });
  for (size_t i = 0; i < slots; ++i)
    threads.emplace_back([this](const std::stop_token &stop) { compile_jobs(stop); });
}

Scheduler::~Scheduler() {
  std::scoped_lock lock(mutex);
  for (std::jthread &thread : threads)
    thread.request_stop();
  for (const std::shared_ptr<ActiveRun> &run : job_queue.runs())
    job_queue.remove(run->id);
}

void Scheduler::schedule_run(int64_t id) {
  auto run = std::make_shared<ActiveRun>(ActiveRun{.id = id});
  std::vector<int64_t> positions;
  bool is_running = false, is_intact = false;
  {
    Transaction tx = database.read();
    is_running = tx.find("SELECT 1 FROM plans WHERE run = ?", id).has_value();
    std::optional<v1::Plan> plan = load_plan(tx, id);
    std::optional<v1::Run> stored =
        plan ? llvm::expectedToOptional(load_run(tx, id)) : std::nullopt;
    is_intact = stored.has_value();
    if (is_intact) {
      run->plan = std::move(*plan);
      run->project = stored->project();
      positions = pending_jobs(tx, id);
    }
  }
  if (!is_running)
    return remove_ended_run(id, "");
  if (!is_intact) {
    Transaction tx = database.write();
    end_run(tx, id, v1::Run::STATE_FAILED, {}, "its stored plan is damaged; submit it again");
    tx.commit();
    return remove_ended_run(id, "failed");
  }
  // A run with nothing to compile ends here, so that the response to its submission has results.
  if (positions.empty() && !llvm::errorToBool(finalize(*run)))
    return;

  bool continues = true;
  llvm::Error error = try_for_run(id, [&]() -> llvm::Error {
    auto toolchain = toolchains.find(run->plan.setup().toolchain().name());
    if (!toolchain || (*toolchain)->build() == run->plan.build())
      return toolchain.takeError();
    Transaction tx = database.write();
    continues = restart_with_build(tx, id, run->plan, **toolchain);
    positions = pending_jobs(tx, id);
    tx.commit();
    return llvm::Error::success();
  });
  if (llvm::errorToBool(std::move(error)))
    with_queue([&](JobQueue &) { waiting_for_toolchain.insert(id); });
  else if (!continues)
    remove_ended_run(id, "failed");
  else
    update([&](JobQueue &jobs) {
      jobs.add(run, positions);
      if (waiting_for_toolchain.erase(id))
        faults.erase(id);
    });
}

/// Unqueues the runs whose toolchain is changed or missing, and tries to schedule them again.
void Scheduler::check_toolchains() {
  std::map<std::string, std::string> builds;
  for (const std::shared_ptr<ActiveRun> &run : with_queue(std::mem_fn(&JobQueue::runs))) {
    auto [build, is_new] = builds.try_emplace(run->plan.setup().toolchain().name());
    if (auto found =
            is_new ? llvm::expectedToOptional(toolchains.find(build->first)) : std::nullopt)
      build->second = (*found)->build();
    if (build->second != run->plan.build())
      update([&](JobQueue &jobs) {
        jobs.remove(run->id);
        waiting_for_toolchain.insert(run->id);
      });
  }
  for (int64_t run : with_queue([&](JobQueue &) { return waiting_for_toolchain; }))
    llvm::consumeError(guard_store([&] {
      schedule_run(run);
      return llvm::Error::success();
    }));
}

void Scheduler::schedule_stored_runs() {
  std::vector<int64_t> runs;
  {
    Transaction tx = database.read();
    runs = runs_with_plans(tx);
  }
  for (int64_t run : runs)
    schedule_run(run);
}

void Scheduler::cancel(int64_t run, bool withdraw) {
  Transaction tx = database.write();
  if (withdraw && withdraw_request(tx, run))
    return tx.commit();
  bool was_running = end_run(tx, run, v1::Run::STATE_CANCELLED, {});
  tx.commit();
  remove_ended_run(run, was_running ? "cancelled" : "");
}

void Scheduler::drain(std::chrono::seconds grace) {
  std::unique_lock lock(mutex);
  draining = true;
  queue_changed.wait_for(
      lock, grace, [&] { return !job_queue.has_local_leases() && !job_queue.next_finished(); });
}

/// `state` is empty if somebody else ended it.
void Scheduler::remove_ended_run(int64_t run, const std::string &state) {
  if (!state.empty()) {
    metrics.count_run(state);
    log.info("run_ended", "Run " + llvm::Twine(run) + " has ended: " + state,
             {{"run", run}, {"state", state}});
  }
  update([&](JobQueue &jobs) {
    jobs.remove(run);
    faults.erase(run);
    waiting_for_toolchain.erase(run);
    ++ended_runs;
    run_ended.notify_all();
  });
}

uint64_t Scheduler::wait_for_update(uint64_t seen, std::chrono::milliseconds timeout,
                                    const std::stop_token &stop) {
  std::unique_lock lock(mutex);
  queue_changed.wait_for(lock, stop, timeout, [&] { return queue_version != seen; });
  return queue_version;
}

uint64_t Scheduler::wait_for_end(uint64_t seen, std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex);
  run_ended.wait_for(lock, timeout, [&] { return ended_runs != seen; });
  return ended_runs;
}

void Scheduler::record_fault(int64_t run, const std::string &fault) {
  std::unique_lock lock(mutex);
  if (std::exchange(faults[run], fault) == fault)
    return;
  lock.unlock();
  log.warn("run_held_up", "run " + llvm::Twine(run) + " is held up: " + fault, {{"run", run}});
}

std::string Scheduler::fault_of(int64_t run) {
  std::scoped_lock lock(mutex);
  return faults.contains(run) ? faults.at(run) : "";
}

std::string Scheduler::hold_up_of_locked(int64_t run) const {
  if (faults.contains(run))
    return faults.at(run);
  return slots != 0 ? "" : broker_fault.empty() ? job_queue.why_no_worker(run) : broker_fault;
}

std::string Scheduler::hold_up_of(const v1::Run &run) {
  std::scoped_lock lock(mutex);
  return run.state() == v1::Run::STATE_RUNNING ? hold_up_of_locked(run.id()) : "";
}

void Scheduler::set_broker_fault(std::string fault) {
  std::scoped_lock lock(mutex);
  broker_fault = std::move(fault);
}

v1::Load Scheduler::load() {
  std::scoped_lock lock(mutex);
  v1::Load load = job_queue.load();
  std::set<std::string> problems = {broker_fault};
  for (const std::shared_ptr<ActiveRun> &run : job_queue.runs())
    problems.insert(hold_up_of_locked(run->id));
  for (int64_t run : waiting_for_toolchain)
    problems.insert(hold_up_of_locked(run));
  for (const v1::WorkerStatus &worker : load.workers())
    if (!worker.fault().empty())
      problems.insert("worker " + worker.name() + ": " + worker.fault());
  load.set_running_runs(load.running_runs() + waiting_for_toolchain.size());
  problems.erase("");
  load.mutable_problems()->Add(problems.begin(), problems.end());
  load.set_local_slots(slots);
  load.set_broker_works(broker_fault.empty());
  return load;
}

llvm::Error Scheduler::try_for_run(int64_t run, llvm::function_ref<llvm::Error()> work) {
  llvm::Error error = guard_store(work);
  if (!error)
    return error;
  Failure failure = failure_of(std::move(error));
  record_fault(run, failure.text);
  return fail(failure.kind, failure.text);
}

void Scheduler::mark_done(const Job &job, const char *outcome) {
  if (outcome)
    metrics.count_job(outcome);
  update([&](JobQueue &jobs) {
    jobs.done(job);
    faults.erase(job.run->id);
  });
}

llvm::Expected<bool> Scheduler::try_reuse(const Job &job) {
  bool is_done = false;
  if (llvm::Error error = try_for_run(job.run->id, [&] {
        if (Transaction tx = database.read();
            !find_unit(tx, job.unit().key()) && has_job(tx, job.run->id, job.position))
          return llvm::Error::success();
        Transaction tx = database.write();
        if (job.run->stop.stop_requested())
          return llvm::Error::success();
        bool reused = reuse_for_job(tx, job.run->id, job.position, job.unit().key());
        // Another process on this database may have done it, or cancelled the run.
        is_done = !has_job(tx, job.run->id, job.position);
        tx.commit();
        if (is_done)
          mark_done(job, reused ? "reused" : nullptr);
        return llvm::Error::success();
      }))
    return error;
  return is_done;
}

llvm::Error Scheduler::finish(const Job &job, const v1::JobOutput &output) {
  UnitRecord record = make_unit_record(job.run->plan, job.unit(), output);
  return try_for_run(job.run->id, [&] {
    bool counted = false;
    result_commits.write([&](Transaction &tx) {
      // A run that has left the queue may have started over with another build.
      counted =
          !job.run->stop.stop_requested() && finish_job(tx, job.run->id, job.position, record);
    });
    mark_done(job, !counted ? nullptr : record.error.empty() ? "compiled" : "failed");
    return llvm::Error::success();
  });
}

void Scheduler::release(const Job &job, const std::string &worker, const std::string &fault,
                        bool killed) {
  metrics.count_retry(killed ? "worker_lost" : "released");
  if (!fault.empty() && !killed)
    record_fault(job.run->id, worker.empty() ? fault : "worker " + worker + ": " + fault);
  update([&](JobQueue &jobs) { jobs.release(job, worker, killed); });
}

llvm::Error Scheduler::finalize(const ActiveRun &run) {
  return try_for_run(run.id, [&] {
    std::optional<v1::Run::State> state = finalize_run(database, run.id, run.plan);
    remove_ended_run(run.id, state ? state_name(*state) : "");
    return llvm::Error::success();
  });
}

void Scheduler::run_maintenance(const std::stop_token &stop) {
  JobQueue::Time next_check;
  for (uint64_t seen = 0; !stop.stop_requested(); seen = wait_for_update(seen, 250ms, stop)) {
    auto now = std::chrono::steady_clock::now();
    for (const auto &[job, worker] : with_queue([&](JobQueue &jobs) { return jobs.expire(now); })) {
      metrics.count_retry("worker_lost");
      log.warn("worker_lost", "worker " + worker + " fell silent with " + job.unit().name(),
               {{"worker", worker}, {"run", job.run->id}, {"unit", job.unit().name()}});
      update([](JobQueue &) {});
    }
    if (now >= next_check) {
      check_toolchains();
      next_check = now + 2s;
    }
    bool failed = false;
    if (std::optional<Job> job = with_queue(std::mem_fn(&JobQueue::next_exhausted))) {
      v1::JobOutput output;
      output.set_error("its worker or compiler was killed " +
                       std::to_string(JobQueue::max_crashes) +
                       " times; the likely cause is a lack of memory, so give workers more, "
                       "or a lower --memory-limit");
      failed = llvm::errorToBool(finish(*job, output));
    }
    if (std::shared_ptr<ActiveRun> run = with_queue(std::mem_fn(&JobQueue::next_finished)))
      failed |= llvm::errorToBool(finalize(*run));
    if (failed)
      pause_for(retry_delay, stop);
  }
}

void Scheduler::compile_jobs(const std::stop_token &stop) {
  while (!stop.stop_requested()) {
    std::optional<Job> job;
    auto take_job = [&] { return !draining && (job = job_queue.take_locally()); };
    if (!with_queue([&](JobQueue &) { return take_job(); })) {
      spare_trees.clear();
      std::unique_lock lock(mutex);
      queue_changed.wait(lock, stop, take_job);
    }
    if (job)
      compile(*job, stop);
  }
}

void Scheduler::compile(const Job &job, const std::stop_token &stop) {
  const v1::Plan &plan = job.run->plan;
  std::stop_token cancelled = job.run->stop.get_token();
  auto read_blob = [&](const std::string &digest) {
    Transaction tx = database.read();
    return load_blob(tx, digest);
  };
  std::optional<v1::JobOutput> output;
  llvm::Error error = guard_store([&]() -> llvm::Error {
    llvm::Expected<bool> reused = try_reuse(job);
    if (!reused || *reused)
      return reused.takeError();
    auto toolchain = toolchains.find(plan.setup().toolchain().name());
    if (!toolchain)
      return toolchain.takeError();
    if ((*toolchain)->build() != plan.build())
      return llvm::createStringError("its toolchain has changed");
    return compile_unit(plan, job.unit(), **toolchain, settings, read_blob, cancelled)
        .moveInto(output);
  });
  if (error) {
    bool killed = has_kind(error, {ErrorKind::killed});
    release(job, "", llvm::toString(std::move(error)), killed);
    pause_for(retry_delay, stop);
  }
  if (output && !cancelled.stop_requested())
    llvm::consumeError(retry([&] { return finish(job, *output); },
                             [](const Failure &) { return retry_delay; }, cancelled));
}

} // namespace dwarfcov
