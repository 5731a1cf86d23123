#include "server/jobs/job_queue.h"

#include "support/digest.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

std::string queue_name(const std::string &build, const std::string &project) {
  return KeyBuilder().add(build).add(project).finish().substr(0, 24);
}

JobQueue::Entry *JobQueue::entry_of(const Job &job) {
  auto found = entries.find(job.run->id);
  return found == entries.end() || found->second.run != job.run ? nullptr : &found->second;
}

void JobQueue::add(std::shared_ptr<ActiveRun> run, const std::vector<int64_t> &positions) {
  auto [entry, is_new] = entries.try_emplace(run->id);
  if (!is_new)
    return;
  entry->second.queues = {queue_name(run->plan.build(), ""),
                          queue_name(run->plan.build(), run->project)};
  entry->second.pending.insert(positions.begin(), positions.end());
  entry->second.run = std::move(run);
}

void JobQueue::remove(int64_t run) {
  if (auto entry = entries.extract(run))
    entry.mapped().run->stop.request_stop();
}

std::optional<Job> JobQueue::find(int64_t run, int64_t position) const {
  auto found = entries.find(run);
  if (found == entries.end())
    return std::nullopt;
  const Entry &entry = found->second;
  if (!entry.pending.contains(position) && !entry.offered.contains(position) &&
      !entry.leased.contains(position))
    return std::nullopt;
  return Job{entry.run, position};
}

std::shared_ptr<ActiveRun> JobQueue::next_finished() const {
  for (const auto &[id, entry] : entries)
    if (entry.pending.empty() && entry.offered.empty() && entry.leased.empty() &&
        entry.condemned.empty())
      return entry.run;
  return nullptr;
}

JobQueue::Entry *JobQueue::take_turn(llvm::function_ref<bool(const Entry &)> is_eligible) {
  std::map<std::string_view, uint64_t> by_project;
  for (const auto &[id, entry] : entries)
    by_project[entry.run->project] = std::max(by_project[entry.run->project], entry.last_turn);
  auto place = [&](const Entry &entry) {
    return std::pair(by_project[entry.run->project], entry.last_turn);
  };
  Entry *next = nullptr;
  for (auto &[id, entry] : entries)
    if (is_eligible(entry) && (!next || place(entry) < place(*next)))
      next = &entry;
  if (next)
    next->last_turn = ++turns;
  return next;
}

std::optional<Job> JobQueue::take_locally() {
  Entry *entry =
      take_turn([](const Entry &each) { return !each.pending.empty() || !each.offered.empty(); });
  if (!entry)
    return std::nullopt;
  Job job{entry->run,
          entry->pending.empty() ? entry->offered.rbegin()->first : *entry->pending.begin()};
  lease(job, "", Time::max());
  return job;
}

bool JobQueue::holds_suspect(const std::string &worker) const {
  for (const auto &[id, entry] : entries)
    for (const auto &[position, count] : entry.deaths)
      if (auto held = entry.leased.find(position);
          held != entry.leased.end() && held->second.worker == worker)
        return true;
  return false;
}

bool JobQueue::lease(const Job &job, const std::string &worker, Time until) {
  Entry *entry = entry_of(job);
  if (!entry)
    return false;
  if (auto held = entry->leased.find(job.position); held != entry->leased.end()) {
    if (held->second.worker == worker)
      held->second.until = until;
    return held->second.worker == worker;
  }
  if (!worker.empty() && entry->deaths.contains(job.position) && holds_suspect(worker))
    return false;
  if (!entry->pending.erase(job.position) && !entry->offered.erase(job.position))
    return false;
  entry->leased[job.position] = {worker, until};
  return true;
}

void JobQueue::give_back(const Job &job, const std::string &worker, bool died) {
  Entry *entry = entry_of(job);
  if (!entry || !entry->leased.contains(job.position) ||
      entry->leased[job.position].worker != worker)
    return;
  entry->leased.erase(job.position);
  bool is_deadly = died && ++entry->deaths[job.position] >= max_deaths;
  (is_deadly ? entry->condemned : entry->pending).insert(job.position);
}

void JobQueue::done(const Job &job) {
  if (Entry *entry = entry_of(job)) {
    entry->pending.erase(job.position);
    entry->offered.erase(job.position);
    entry->leased.erase(job.position);
    entry->condemned.erase(job.position);
    entry->deaths.erase(job.position);
  }
}

std::optional<Job> JobQueue::next_condemned() const {
  for (const auto &[id, entry] : entries)
    if (!entry.condemned.empty())
      return Job{entry.run, *entry.condemned.begin()};
  return std::nullopt;
}

bool JobQueue::note_worker(const v1::WorkerStatus &worker, std::set<std::string> queues,
                           Time until) {
  if (worker.slots() != 0)
    return members.insert_or_assign(worker.name(), Member{worker, std::move(queues), until}).second;
  members.erase(worker.name());
  return false;
}

std::set<std::string> JobQueue::queues_of_workers(bool only_healthy) const {
  std::set<std::string> queues;
  for (const auto &[name, member] : members)
    if (!only_healthy || member.status.fault().empty())
      queues.insert(member.queues.begin(), member.queues.end());
  return queues;
}

std::vector<JobQueue::Loss> JobQueue::expire(Time now) {
  std::erase_if(members, [&](const auto &member) { return member.second.until < now; });
  std::set<std::string> live = queues_of_workers(/*only_healthy=*/true);
  std::vector<Loss> losses;
  std::vector<Offer> stranded;
  for (const auto &[id, entry] : entries) {
    for (const auto &[position, held] : entry.leased)
      if (held.until < now)
        losses.push_back({{entry.run, position}, held.worker});
    for (const auto &[position, offer] : entry.offered)
      if (!live.contains(offer.queue))
        stranded.push_back(offer);
  }
  for (const Loss &loss : losses)
    give_back(loss.job, loss.worker, /*died=*/true);
  for (const Offer &offer : stranded)
    withdraw(offer);
  return losses;
}

std::vector<JobQueue::Offer> JobQueue::make_offers(Time doubt_time) {
  std::vector<Offer> offers;
  for (const std::string &queue : queues_of_workers(/*only_healthy=*/true)) {
    auto serves = [&](const Entry &entry) { return llvm::is_contained(entry.queues, queue); };
    struct Share {
      size_t offered = 0;
      size_t leased = 0;
    };
    std::map<std::string_view, Share> shares;
    for (const auto &[id, entry] : entries) {
      if (!serves(entry))
        continue;
      Share &share = shares[entry.run->project];
      share.leased += entry.leased.size();
      // A job that has lost a worker may have to wait for its turn, and must not block the rest.
      for (const auto &[position, offer] : entry.offered)
        share.offered += offer.queue == queue && !entry.deaths.contains(position);
    }
    // More workers take jobs faster, so more must be waiting to bridge a trip to the broker.
    auto has_room = [&](const Entry &entry) {
      const Share &share = shares[entry.run->project];
      return !entry.pending.empty() && serves(entry) && share.offered < 2 + share.leased / 4;
    };
    while (Entry *entry = take_turn(has_room)) {
      ++shares[entry->run->project].offered;
      int64_t position = entry->pending.extract(entry->pending.begin()).value();
      offers.push_back(entry->offered[position] = {{entry->run, position}, queue, 0, doubt_time});
    }
  }
  return offers;
}

std::vector<JobQueue::Offer> JobQueue::doubted_offers(Time now) const {
  std::vector<Offer> offers;
  for (const auto &[id, entry] : entries)
    for (const auto &[position, offer] : entry.offered)
      if (offer.doubt_time <= now)
        offers.push_back(offer);
  return offers;
}

void JobQueue::confirm(const Offer &offer) {
  if (Entry *entry = entry_of(offer.job); entry && entry->offered.contains(offer.job.position))
    entry->offered[offer.job.position] = offer;
}

bool JobQueue::withdraw(const Offer &offer) {
  Entry *entry = entry_of(offer.job);
  if (!entry || !entry->offered.erase(offer.job.position))
    return false;
  entry->pending.insert(offer.job.position);
  return true;
}

bool JobQueue::has_local_leases() const {
  for (const auto &[id, entry] : entries)
    for (const auto &[position, held] : entry.leased)
      if (held.worker.empty())
        return true;
  return false;
}

std::string JobQueue::lack_of_workers(int64_t run) const {
  auto found = entries.find(run);
  if (found == entries.end() || found->second.pending.empty())
    return "";
  const Entry &entry = found->second;
  std::string reason =
      "no worker with the toolchain " + entry.run->plan.setup().toolchain().name() + " is running";
  for (const auto &[name, member] : members) {
    if (!member.queues.contains(entry.queues[0]) && !member.queues.contains(entry.queues[1]))
      continue;
    if (member.status.fault().empty())
      return "";
    reason = "worker " + name + ": " + member.status.fault();
  }
  return reason;
}

std::vector<std::shared_ptr<ActiveRun>> JobQueue::runs() const {
  std::vector<std::shared_ptr<ActiveRun>> all;
  all.reserve(entries.size());
  for (const auto &[id, entry] : entries)
    all.push_back(entry.run);
  return all;
}

v1::Load JobQueue::load() const {
  v1::Load load;
  load.set_running_runs(entries.size());
  for (const auto &[id, entry] : entries) {
    load.set_waiting_jobs(load.waiting_jobs() + entry.pending.size() + entry.offered.size());
    load.set_running_jobs(load.running_jobs() + entry.leased.size());
  }
  for (const auto &[name, member] : members)
    *load.add_workers() = member.status;
  return load;
}

} // namespace dwarfcov
