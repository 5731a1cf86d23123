#include "server/jobs/job_queue.h"

#include "support/digest.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

std::string queue_name(const std::string &build, const std::string &project) {
  return KeyBuilder().add(build).add(project).finish().substr(0, 24);
}

JobQueue::RunJobs *JobQueue::jobs_of(const Job &job) {
  auto found = jobs_by_run.find(job.run->id);
  return found == jobs_by_run.end() || found->second.run != job.run ? nullptr : &found->second;
}

void JobQueue::add(std::shared_ptr<ActiveRun> run, const std::vector<int64_t> &positions) {
  auto [jobs, is_new] = jobs_by_run.try_emplace(run->id);
  if (!is_new)
    return;
  jobs->second.queues = {queue_name(run->plan.build(), ""),
                         queue_name(run->plan.build(), run->project)};
  jobs->second.pending.insert(positions.begin(), positions.end());
  jobs->second.run = std::move(run);
}

void JobQueue::remove(int64_t run) {
  if (auto jobs = jobs_by_run.extract(run))
    jobs.mapped().run->stop.request_stop();
}

std::optional<Job> JobQueue::find(int64_t run, int64_t position) const {
  auto found = jobs_by_run.find(run);
  if (found == jobs_by_run.end())
    return std::nullopt;
  const RunJobs &jobs = found->second;
  if (!jobs.pending.contains(position) && !jobs.offered.contains(position) &&
      !jobs.leased.contains(position))
    return std::nullopt;
  return Job{jobs.run, position};
}

std::shared_ptr<ActiveRun> JobQueue::next_finished() const {
  for (const auto &[id, jobs] : jobs_by_run)
    if (jobs.pending.empty() && jobs.offered.empty() && jobs.leased.empty() &&
        jobs.exhausted.empty())
      return jobs.run;
  return nullptr;
}

JobQueue::RunJobs *JobQueue::next_in_turn(llvm::function_ref<bool(const RunJobs &)> is_eligible) {
  std::map<std::string_view, uint64_t> by_project;
  for (const auto &[id, jobs] : jobs_by_run)
    by_project[jobs.run->project] = std::max(by_project[jobs.run->project], jobs.last_turn);
  auto last_turns = [&](const RunJobs &jobs) {
    return std::pair(by_project[jobs.run->project], jobs.last_turn);
  };
  RunJobs *next = nullptr;
  for (auto &[id, jobs] : jobs_by_run)
    if (is_eligible(jobs) && (!next || last_turns(jobs) < last_turns(*next)))
      next = &jobs;
  if (next)
    next->last_turn = ++turns;
  return next;
}

std::optional<Job> JobQueue::take_locally() {
  RunJobs *jobs = next_in_turn(
      [](const RunJobs &each) { return !each.pending.empty() || !each.offered.empty(); });
  if (!jobs)
    return std::nullopt;
  Job job{jobs->run,
          jobs->pending.empty() ? jobs->offered.rbegin()->first : *jobs->pending.begin()};
  lease(job, "", Time::max());
  return job;
}

bool JobQueue::has_job_that_lost_a_worker(const std::string &worker) const {
  for (const auto &[id, jobs] : jobs_by_run)
    for (const auto &[position, count] : jobs.crashes)
      if (auto current = jobs.leased.find(position);
          current != jobs.leased.end() && current->second.worker == worker)
        return true;
  return false;
}

bool JobQueue::lease(const Job &job, const std::string &worker, Time until) {
  RunJobs *jobs = jobs_of(job);
  if (!jobs)
    return false;
  if (auto current = jobs->leased.find(job.position); current != jobs->leased.end()) {
    if (current->second.worker == worker)
      current->second.until = until;
    return current->second.worker == worker;
  }
  if (!worker.empty() && jobs->crashes.contains(job.position) && has_job_that_lost_a_worker(worker))
    return false;
  if (!jobs->pending.erase(job.position) && !jobs->offered.erase(job.position))
    return false;
  jobs->leased[job.position] = {worker, until};
  return true;
}

void JobQueue::release(const Job &job, const std::string &worker, bool crashed) {
  RunJobs *jobs = jobs_of(job);
  if (!jobs || !jobs->leased.contains(job.position) || jobs->leased[job.position].worker != worker)
    return;
  jobs->leased.erase(job.position);
  bool is_exhausted = crashed && ++jobs->crashes[job.position] >= max_crashes;
  (is_exhausted ? jobs->exhausted : jobs->pending).insert(job.position);
}

void JobQueue::done(const Job &job) {
  if (RunJobs *jobs = jobs_of(job)) {
    jobs->pending.erase(job.position);
    jobs->offered.erase(job.position);
    jobs->leased.erase(job.position);
    jobs->exhausted.erase(job.position);
    jobs->crashes.erase(job.position);
  }
}

std::optional<Job> JobQueue::next_exhausted() const {
  for (const auto &[id, jobs] : jobs_by_run)
    if (!jobs.exhausted.empty())
      return Job{jobs.run, *jobs.exhausted.begin()};
  return std::nullopt;
}

bool JobQueue::register_worker(const v1::WorkerStatus &worker, std::set<std::string> queues,
                               Time until) {
  if (worker.slots() != 0)
    return workers.insert_or_assign(worker.name(), LiveWorker{worker, std::move(queues), until})
        .second;
  workers.erase(worker.name());
  return false;
}

std::set<std::string> JobQueue::queues_of_workers(bool only_healthy) const {
  std::set<std::string> queues;
  for (const auto &[name, worker] : workers)
    if (!only_healthy || worker.status.fault().empty())
      queues.insert(worker.queues.begin(), worker.queues.end());
  return queues;
}

std::vector<JobQueue::ExpiredLease> JobQueue::expire(Time now) {
  std::erase_if(workers, [&](const auto &worker) { return worker.second.until < now; });
  std::set<std::string> live = queues_of_workers(/*only_healthy=*/true);
  std::vector<ExpiredLease> expired;
  std::vector<Offer> unreachable;
  for (const auto &[id, jobs] : jobs_by_run) {
    for (const auto &[position, current] : jobs.leased)
      if (current.until < now)
        expired.push_back({{jobs.run, position}, current.worker});
    for (const auto &[position, offer] : jobs.offered)
      if (!live.contains(offer.queue))
        unreachable.push_back(offer);
  }
  for (const ExpiredLease &lost : expired)
    release(lost.job, lost.worker, /*crashed=*/true);
  for (const Offer &offer : unreachable)
    withdraw(offer);
  return expired;
}

std::vector<JobQueue::Offer> JobQueue::make_offers(Time recheck_time) {
  std::vector<Offer> offers;
  for (const std::string &queue : queues_of_workers(/*only_healthy=*/true)) {
    auto serves = [&](const RunJobs &jobs) { return llvm::is_contained(jobs.queues, queue); };
    struct JobsOnQueue {
      size_t offered = 0;
      size_t leased = 0;
    };
    std::map<std::string_view, JobsOnQueue> shares;
    for (const auto &[id, jobs] : jobs_by_run) {
      if (!serves(jobs))
        continue;
      JobsOnQueue &share = shares[jobs.run->project];
      share.leased += jobs.leased.size();
      // lease() may refuse a job that has lost a worker, so such a job must not block the rest.
      for (const auto &[position, offer] : jobs.offered)
        share.offered += offer.queue == queue && !jobs.crashes.contains(position);
    }
    // More workers take jobs faster, so more offers must wait to cover the broker's latency.
    auto has_room = [&](const RunJobs &jobs) {
      const JobsOnQueue &share = shares[jobs.run->project];
      return !jobs.pending.empty() && serves(jobs) && share.offered < 2 + share.leased / 4;
    };
    while (RunJobs *jobs = next_in_turn(has_room)) {
      ++shares[jobs->run->project].offered;
      int64_t position = jobs->pending.extract(jobs->pending.begin()).value();
      offers.push_back(jobs->offered[position] = {{jobs->run, position}, queue, 0, recheck_time});
    }
  }
  return offers;
}

std::vector<JobQueue::Offer> JobQueue::offers_to_recheck(Time now) const {
  std::vector<Offer> offers;
  for (const auto &[id, jobs] : jobs_by_run)
    for (const auto &[position, offer] : jobs.offered)
      if (offer.recheck_time <= now)
        offers.push_back(offer);
  return offers;
}

void JobQueue::confirm(const Offer &offer) {
  if (RunJobs *jobs = jobs_of(offer.job); jobs && jobs->offered.contains(offer.job.position))
    jobs->offered[offer.job.position] = offer;
}

bool JobQueue::withdraw(const Offer &offer) {
  RunJobs *jobs = jobs_of(offer.job);
  if (!jobs || !jobs->offered.erase(offer.job.position))
    return false;
  jobs->pending.insert(offer.job.position);
  return true;
}

bool JobQueue::has_local_leases() const {
  for (const auto &[id, jobs] : jobs_by_run)
    for (const auto &[position, current] : jobs.leased)
      if (current.worker.empty())
        return true;
  return false;
}

std::string JobQueue::why_no_worker(int64_t run) const {
  auto found = jobs_by_run.find(run);
  if (found == jobs_by_run.end() || found->second.pending.empty())
    return "";
  const RunJobs &jobs = found->second;
  std::string reason =
      "no worker with the toolchain " + jobs.run->plan.setup().toolchain().name() + " is running";
  for (const auto &[name, worker] : workers) {
    if (!worker.queues.contains(jobs.queues[0]) && !worker.queues.contains(jobs.queues[1]))
      continue;
    if (worker.status.fault().empty())
      return "";
    reason = "worker " + name + ": " + worker.status.fault();
  }
  return reason;
}

std::vector<std::shared_ptr<ActiveRun>> JobQueue::runs() const {
  std::vector<std::shared_ptr<ActiveRun>> all;
  all.reserve(jobs_by_run.size());
  for (const auto &[id, jobs] : jobs_by_run)
    all.push_back(jobs.run);
  return all;
}

v1::Load JobQueue::load() const {
  v1::Load load;
  load.set_running_runs(jobs_by_run.size());
  for (const auto &[id, jobs] : jobs_by_run) {
    load.set_waiting_jobs(load.waiting_jobs() + jobs.pending.size() + jobs.offered.size());
    load.set_running_jobs(load.running_jobs() + jobs.leased.size());
  }
  for (const auto &[name, worker] : workers)
    *load.add_workers() = worker.status;
  return load;
}

} // namespace dwarfcov
