// Publishes the job_queue's offers on the broker, and publishes again those that the broker has
// lost.
#pragma once

#include "server/broker/broker.h"
#include "server/jobs/scheduler.h"

namespace dwarfcov {

class Dispatcher {
public:
  Dispatcher(std::unique_ptr<Broker> broker, std::string stream, std::chrono::milliseconds lease,
             Scheduler &scheduler, Log log, ServerMetrics &metrics);

  const std::string stream;
  const std::chrono::milliseconds lease;
  /// How often workers report, and the broker is looked at.
  const std::chrono::milliseconds interval;

private:
  void run(const std::stop_token &stop);
  llvm::Error step();
  llvm::Error withdraw_lost_offers(JobQueue::Time now);

  std::unique_ptr<Broker> broker;
  Scheduler &scheduler;
  Log log;
  ServerMetrics &metrics;
  /// Those known to exist.
  std::set<std::string> created_queues;
  JobQueue::Time next_recheck;
  std::jthread thread;
};

} // namespace dwarfcov
