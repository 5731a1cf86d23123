#include "server/jobs/scheduler.h"

#include "server/jobs/conclusion.h"
#include "server/jobs/queue.h"
#include "server/store/runs.h"

namespace dwarfcov {

Scheduler::Scheduler(Database &database, Toolchains &toolchains, const CompileSettings &settings,
                     size_t workers)
    : database(database), toolchains(toolchains), settings(settings) {
  for (size_t i = 0; i < workers; ++i)
    threads.emplace_back([this](const std::stop_token &stop) { work(stop); });
}

Scheduler::~Scheduler() {
  std::scoped_lock lock(mutex);
  turns.clear();
  for (auto &[id, run] : active)
    run->stop.request_stop();
}

void Scheduler::adopt(int64_t id) {
  auto run = std::make_shared<Active>(Active{.id = id});
  {
    Transaction tx = database.read();
    std::optional<v1::Plan> plan = load_plan(tx, id);
    if (!plan)
      return;
    run->plan = std::move(*plan);
    llvm::append_range(run->pending, pending_jobs(tx, id));
  }
  if (run->pending.empty()) {
    conclude_run(database, id, run->plan);
    release(id);
    return;
  }
  std::scoped_lock lock(mutex);
  stalled.erase(id);
  if (active.try_emplace(id, run).second)
    turns.push_front(run);
  changed.notify_all();
}

void Scheduler::adopt_all() {
  std::vector<int64_t> runs;
  {
    Transaction tx = database.read();
    runs = runs_with_plans(tx);
  }
  for (int64_t run : llvm::reverse(runs))
    adopt(run);
}

void Scheduler::cancel(int64_t run) {
  Transaction tx = database.write();
  end_run(tx, run, v1::Run::STATE_CANCELLED, {});
  tx.commit();
  release(run);
}

void Scheduler::release(int64_t id, std::optional<Failure> failure) {
  {
    std::scoped_lock lock(mutex);
    if (auto entry = active.extract(id)) {
      entry.mapped()->stop.request_stop();
      std::erase(turns, entry.mapped());
    }
    stalled.erase(id);
    if (failure)
      stalled.emplace(id, std::move(*failure));
  }
  announce_change();
}

llvm::Error Scheduler::check_not_stalled(int64_t run) {
  std::scoped_lock lock(mutex);
  auto entry = stalled.find(run);
  if (entry == stalled.end())
    return llvm::Error::success();
  return fail(entry->second.cause, "run " + llvm::Twine(run) + " has stopped: " +
                                       entry->second.text + "; submit it again to resume it");
}

uint64_t Scheduler::changes() {
  std::scoped_lock lock(mutex);
  return change_count;
}

void Scheduler::wait_for_change(uint64_t seen, std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex);
  changed.wait_for(lock, timeout, [&] { return change_count != seen; });
}

void Scheduler::announce_change() {
  std::scoped_lock lock(mutex);
  ++change_count;
  changed.notify_all();
}

void Scheduler::work(const std::stop_token &stop) {
  while (true) {
    std::unique_lock lock(mutex);
    if (!changed.wait(lock, stop, [&] { return !turns.empty(); }))
      return;
    std::shared_ptr<Active> run = turns.front();
    turns.pop_front();
    int64_t position = run->pending.front();
    run->pending.pop_front();
    if (!run->pending.empty())
      turns.push_back(run);
    lock.unlock();

    if (llvm::Error error = guard_store([&] {
          run_job(*run, position);
          return llvm::Error::success();
        }))
      release(run->id, failure_of(std::move(error)));
  }
}

v1::UnitOutput Scheduler::compile(const Active &run, const v1::PlannedUnit &unit) {
  const v1::Toolchain &planned = run.plan.setup().toolchain();
  llvm::Expected<std::shared_ptr<const Toolchain>> toolchain = toolchains.find(planned.name());
  v1::UnitOutput output;
  if (!toolchain) {
    output.set_error(llvm::toString(toolchain.takeError()));
    return output;
  }
  if ((*toolchain)->info.digest() != planned.digest()) {
    output.set_error("the compiler was replaced during the run; submit it again");
    return output;
  }
  auto read_blob = [&](const std::string &digest) {
    Transaction tx = database.read();
    return load_blob(tx, digest);
  };
  return compile_unit(run.plan, unit, **toolchain, settings, read_blob, run.stop.get_token());
}

void Scheduler::run_job(Active &run, int64_t position) {
  const v1::PlannedUnit &unit = run.plan.units(position);
  bool reused = false;
  {
    // Another run, or another process on this database, may have got there first.
    Transaction tx = database.read();
    reused = find_unit(tx, unit.key()) ||
             !tx.find("SELECT 1 FROM jobs WHERE run = ? AND position = ?", run.id, position);
  }
  UnitRecord record =
      reused ? UnitRecord{.key = unit.key()} : record_of(run.plan, unit, compile(run, unit));
  if (run.stop.stop_requested())
    return;

  bool was_last = false;
  {
    Transaction tx = database.write();
    finish_job(tx, run.id, position, record, reused);
    was_last = !tx.find("SELECT 1 FROM jobs WHERE run = ?", run.id);
    tx.commit();
  }
  announce_change();
  if (was_last) {
    conclude_run(database, run.id, run.plan);
    release(run.id);
  }
}

} // namespace dwarfcov
