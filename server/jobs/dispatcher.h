// Publishes the jobs on offer to the broker, and publishes again those that the broker has lost.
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
  /// How often workers send a heartbeat, and how often the broker is checked for lost offers.
  const std::chrono::milliseconds interval;

private:
  void run(const std::stop_token &stop);
  llvm::Error step();
  llvm::Error withdraw_lost_offers(JobQueue::Time now);

  std::unique_ptr<Broker> broker;
  Scheduler &scheduler;
  Log log;
  ServerMetrics &metrics;
  /// The broker's queues that have been created since the last check.
  std::set<std::string> created_queues;
  JobQueue::Time next_recheck;
  std::jthread thread;
};

} // namespace dwarfcov
