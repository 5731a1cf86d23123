#include "server/jobs/dispatcher.h"

#include "dwarfcov/v1/worker.pb.h"
#include "support/retry.h"

namespace dwarfcov {

using namespace std::chrono_literals;

static std::string serialized_ticket(const Job &job) {
  v1::JobTicket ticket;
  ticket.set_run(job.run->id);
  ticket.set_position(job.position);
  ticket.set_key(job.unit().key());
  return ticket.SerializeAsString();
}

Dispatcher::Dispatcher(std::unique_ptr<Broker> broker, std::string stream,
                       std::chrono::milliseconds lease, Scheduler &scheduler, Log log,
                       ServerMetrics &metrics)
    : stream(std::move(stream)), lease(lease), interval(std::min(lease / 5, 2000ms)),
      broker(std::move(broker)), scheduler(scheduler), log(log), metrics(metrics),
      thread([this](const std::stop_token &stop) { run(stop); }) {}

void Dispatcher::run(const std::stop_token &stop) {
  std::string last_fault;
  for (uint64_t seen = 0; !stop.stop_requested();) {
    std::string fault = llvm::toString(step());
    if (fault.empty() != last_fault.empty())
      fault.empty() ? log.info("broker_up", "The broker works") : log.warn("broker_down", fault);
    if (fault != last_fault)
      scheduler.set_broker_fault(last_fault = fault);
    if (fault.empty()) {
      seen = scheduler.wait_for_update(seen, interval, stop);
    } else {
      next_recheck = {};
      pause_for(250ms, stop);
    }
  }
}

llvm::Error Dispatcher::withdraw_lost_offers(JobQueue::Time now) {
  llvm::Expected<bool> is_new = broker->ensure_stream(stream);
  if (!is_new)
    return is_new.takeError();
  JobQueue::Time due = *is_new ? JobQueue::Time::max() : now;
  for (JobQueue::Offer &offer :
       scheduler.with_queue([&](JobQueue &jobs) { return jobs.offers_to_recheck(due); })) {
    llvm::Expected<bool> is_present =
        *is_new ? false : broker->has_message(stream, offer.sequence, serialized_ticket(offer.job));
    if (!is_present)
      return is_present.takeError();
    offer.recheck_time = now + lease;
    if (*is_present)
      scheduler.with_queue([&](JobQueue &jobs) { jobs.confirm(offer); });
    else if (scheduler.update([&](JobQueue &jobs) { return jobs.withdraw(offer); }))
      metrics.count_retry("broker_lost");
  }
  return llvm::Error::success();
}

llvm::Error Dispatcher::step() {
  JobQueue::Time now = std::chrono::steady_clock::now();
  if (now >= next_recheck) {
    created_queues.clear();
    if (llvm::Error error = withdraw_lost_offers(now))
      return error;
    next_recheck = now + interval;
  }
  for (const std::string &queue : scheduler.with_queue(
           [](JobQueue &jobs) { return jobs.queues_of_workers(/*only_healthy=*/false); }))
    if (created_queues.insert(queue).second)
      if (llvm::Error error = broker->ensure_queue(stream, queue, lease))
        return error;

  std::vector<JobQueue::Offer> offers =
      scheduler.with_queue([&](JobQueue &jobs) { return jobs.make_offers(now + lease); });
  for (auto [index, offer] : llvm::enumerate(offers)) {
    if (llvm::Error error = broker->publish(stream, offer.queue, serialized_ticket(offer.job))
                                .moveInto(offer.sequence)) {
      for (const JobQueue::Offer &unsent : llvm::drop_begin(offers, index))
        scheduler.update([&](JobQueue &jobs) { jobs.withdraw(unsent); });
      return error;
    }
    scheduler.with_queue([&](JobQueue &jobs) { jobs.confirm(offer); });
  }
  return llvm::Error::success();
}

} // namespace dwarfcov
