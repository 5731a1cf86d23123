#include "server/worker/worker.h"

#include "server/worker/job_calls.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/retry.h"
#include "support/text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

#include <random>
#include <thread>
#include <unistd.h>

namespace dwarfcov {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Names this worker. The name has a random part, as containers repeat host names and process ids.
std::string unique_name() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  return std::string(host.data()) + "-" + std::to_string(getpid()) + "-" +
         llvm::utohexstr(std::random_device()() & 0xffffff, /*LowerCase=*/true, 6);
}

class Worker {
public:
  Worker(const WorkerSettings &settings, const Remote &remote, std::stop_token drain)
      : settings(settings), log(settings.log), remote(remote), drain(std::move(drain)),
        stub(v1::Workers::NewStub(remote.channel)), toolchains(settings.toolchains, false),
        cache(settings.cache_mib << 20) {}

  llvm::Error run();

private:
  struct ActiveJob {
    const v1::JobTicket &ticket;
    const Delivery &delivery;
    bool granted = false;
    std::stop_source stop;
  };

  std::map<std::string, std::shared_ptr<const Toolchain>> builds();
  llvm::Error check_machine();
  /// Returns whether the server answered. Fails if it refused us.
  llvm::Expected<bool> heartbeat(size_t slots);
  llvm::Error join();
  llvm::Error send_heartbeats_until_drained();
  void log_peer_state(bool &was_up, const char *event, const std::string &peer,
                      const std::string &fault);
  void serve_slot();
  void handle(const Delivery &delivery);
  /// Returns the job's result, unless it was stopped or has ended.
  llvm::Expected<std::optional<v1::JobOutput>> compile(const JobCalls &calls,
                                                       const v1::TakeJobResponse &job);

  const WorkerSettings &settings;
  Log log;
  const Remote &remote;
  std::stop_token drain;
  std::unique_ptr<v1::Workers::Stub> stub;
  std::unique_ptr<Broker> broker;
  Toolchains toolchains;
  BlobCache cache;
  SpareTrees spare_trees;
  std::string name = unique_name();
  /// A stop here ends the slots at once, without waiting for their jobs.
  std::stop_source abort;
  bool server_is_up = true;
  bool broker_is_up = true;

  std::mutex mutex;
  v1::HeartbeatResponse last_heartbeat;
  /// The jobs that the slots are working on, by serialized ticket.
  std::map<std::string, ActiveJob *> active_jobs;
  /// Why the last try to fetch a ticket failed, and since when they all have.
  std::string broker_fault;
  Clock::time_point broker_fault_time;
  size_t open_slots = 0;
  std::condition_variable slot_closed;
};

std::map<std::string, std::shared_ptr<const Toolchain>> Worker::builds() {
  std::map<std::string, std::shared_ptr<const Toolchain>> found;
  for (const std::string &toolchain_name : toolchains.names())
    if (auto toolchain = llvm::expectedToOptional(toolchains.find(toolchain_name)))
      found[(*toolchain)->build()] = *toolchain;
  return found;
}

llvm::Error Worker::check_machine() {
  for (const auto &[toolchain_name, program] : settings.toolchains)
    if (llvm::Error error = toolchains.find(toolchain_name).takeError())
      return error;
  auto found = builds();
  return found.empty() ? toolchains.find("").takeError() : check_sandbox(*found.begin()->second);
}

void Worker::log_peer_state(bool &was_up, const char *event, const std::string &peer,
                            const std::string &fault) {
  if (std::exchange(was_up, fault.empty()) != fault.empty())
    fault.empty() ? log.info(event, "The " + peer + " is back")
                  : log.warn(event, "waiting for the " + peer + ": " + fault);
}

llvm::Expected<bool> Worker::heartbeat(size_t slots) {
  v1::HeartbeatRequest request;
  request.set_worker(name);
  request.set_slots(slots);
  for (const auto &[build, toolchain] : builds())
    request.add_builds(build);
  {
    std::scoped_lock lock(mutex);
    // A fault is normal for a moment, until the server has made our queue.
    if (Clock::now() > broker_fault_time + 3s)
      request.set_fault(broker_fault);
    for (const auto &[key, job] : active_jobs) {
      job->delivery.renew();
      if (job->granted)
        *request.add_held() = job->ticket;
    }
  }
  log_peer_state(broker_is_up, "broker_state", "broker", request.fault());
  v1::HeartbeatResponse response;
  llvm::Error error = remote.call(
      [&](grpc::ClientContext &context) { return stub->Heartbeat(&context, request, &response); },
      {}, 10s);
  if (has_kind(error, {ErrorKind::unauthenticated, ErrorKind::denied, ErrorKind::not_ready,
                       ErrorKind::bad_input}))
    return llvm::createStringError("the server refuses this worker: " +
                                   llvm::toString(std::move(error)));
  log_peer_state(server_is_up, "server_state", "server", llvm::toString(std::move(error)));
  if (!server_is_up)
    return false;
  std::scoped_lock lock(mutex);
  for (const v1::JobTicket &ticket : response.ended())
    if (auto job = active_jobs.find(ticket.SerializeAsString()); job != active_jobs.end())
      job->second->stop.request_stop();
  last_heartbeat = std::move(response);
  return true;
}

/// Waits for the server, and checks that it has one of our toolchains.
llvm::Error Worker::join() {
  auto ask = [&]() -> llvm::Error {
    llvm::Expected<bool> answered = heartbeat(0);
    return !answered   ? answered.takeError()
           : *answered ? llvm::Error::success()
                       : fail(ErrorKind::not_ready, "the server does not answer");
  };
  auto while_not_ready = [](const Failure &failure) {
    return failure.kind == ErrorKind::not_ready ? RetryDelay(250ms) : RetryDelay();
  };
  if (llvm::Error error = retry(ask, while_not_ready, drain)) {
    if (!drain.stop_requested())
      return error;
    llvm::consumeError(std::move(error));
    return llvm::Error::success();
  }

  std::vector<std::string> shared, ours, theirs;
  for (const auto &[build, toolchain] : builds())
    (last_heartbeat.toolchains().contains(build) ? shared : ours)
        .push_back(toolchain->description());
  for (const auto &[build, description] : last_heartbeat.toolchains())
    theirs.push_back(description);
  if (shared.empty())
    return llvm::createStringError(
        "this worker has " + llvm::join(ours, ", ") + ", and the server has " +
        llvm::join(theirs, ", ") +
        "; install the same builds of the compiler and dwarfcov on both");
  for (const std::string &unmatched : ours)
    log.warn("toolchain_unmatched", "the server has no toolchain like " + unmatched);
  log.info("started", "Working as " + name + ", with " + llvm::join(shared, ", "),
           {{"worker", name}, {"slots", static_cast<int64_t>(settings.slots)}});
  return llvm::Error::success();
}

llvm::Error Worker::send_heartbeats_until_drained() {
  std::optional<Clock::time_point> deadline;
  while (true) {
    if (drain.stop_requested() && !deadline) {
      deadline = Clock::now() + std::chrono::seconds(settings.grace_seconds);
      log.info("stopping", "Stopping once the jobs in hand are done");
    }
    llvm::Expected<bool> answered = heartbeat(deadline ? 0 : settings.slots);
    if (!answered)
      return answered.takeError();
    std::chrono::milliseconds interval(*answered ? last_heartbeat.interval_ms() : 250);
    if (!deadline) {
      pause_for(interval, drain);
      continue;
    }
    std::unique_lock lock(mutex);
    if (slot_closed.wait_until(lock, std::min(*deadline, Clock::now() + interval),
                               [&] { return open_slots == 0; }) ||
        Clock::now() >= *deadline)
      return llvm::Error::success();
  }
}

llvm::Error Worker::run() {
  if (llvm::Error error = check_machine())
    return reclassify(std::move(error), ErrorKind::not_ready, ErrorKind::bad_input);
  if (llvm::Error error = Broker::connect(settings.broker, /*may_be_down=*/true).moveInto(broker))
    return llvm::createStringError(llvm::toString(std::move(error)));
  if (llvm::Error error = join(); error || drain.stop_requested())
    return error;

  open_slots = settings.slots;
  std::vector<std::jthread> slots(settings.slots);
  for (std::jthread &slot : slots)
    slot = std::jthread([this] { serve_slot(); });
  llvm::Error error = send_heartbeats_until_drained();
  abort.request_stop();
  return error;
}

void Worker::serve_slot() {
  std::map<std::string, std::optional<Subscription>> subscriptions;
  for (bool was_busy = false; !drain.stop_requested() && !abort.stop_requested();) {
    std::unique_lock lock(mutex);
    std::string stream = last_heartbeat.stream();
    std::vector<std::string> queues(last_heartbeat.queues().begin(), last_heartbeat.queues().end());
    lock.unlock();

    // While one toolchain has work, do not wait long on another's empty queue.
    auto timeout = std::exchange(was_busy, false) && queues.size() > 1 ? 25ms : 250ms;
    if (queues.empty())
      pause_for(timeout, drain);
    for (const std::string &queue : queues) {
      std::optional<Subscription> &subscription = subscriptions[stream + queue];
      std::optional<Delivery> delivery;
      std::string fault;
      if (!subscription)
        fault = llvm::toString(broker->subscribe(stream, queue).moveInto(subscription));
      if (subscription)
        fault = llvm::toString(subscription->fetch(timeout).moveInto(delivery));
      if (std::scoped_lock noting(mutex); std::exchange(broker_fault, fault).empty())
        broker_fault_time = Clock::now();
      if (!fault.empty()) {
        subscription.reset();
        pause_for(50ms, drain);
      }
      if (delivery && drain.stop_requested())
        delivery->postpone(0ms);
      else if (delivery)
        handle(*delivery);
      was_busy |= delivery.has_value();
    }
    if (!was_busy)
      spare_trees.clear();
  }
  std::scoped_lock lock(mutex);
  --open_slots;
  slot_closed.notify_all();
}

llvm::Expected<std::optional<v1::JobOutput>> Worker::compile(const JobCalls &calls,
                                                             const v1::TakeJobResponse &job) {
  std::shared_ptr<const Toolchain> toolchain = builds()[job.plan().build()];
  if (!toolchain)
    return llvm::createStringError("its toolchain has changed");
  if (!job.source().empty())
    cache.add(digest_of(job.source()), std::make_shared<std::string>(job.source()),
              cost_in_cache(job.source()));
  Files files;
  v1::JobOutput output;
  if (llvm::Error error = calls.fetch(job.plan(), cache, files)) {
    Failure failure = failure_of(std::move(error));
    if (calls.stop.stop_requested() || failure.kind == ErrorKind::not_found)
      return std::nullopt;
    if (failure.kind != ErrorKind::internal)
      return fail(failure.kind, failure.text);
    output.set_error(as_message(failure.text));
    return output;
  }
  auto read_blob = [&](const std::string &digest) -> llvm::Expected<std::string> {
    return *files.at(digest);
  };
  CompileSettings compile_settings = settings.compile;
  compile_settings.toolchains = &toolchains;
  compile_settings.spare_trees = &spare_trees;
  if (llvm::Error error = settings
                              .compile_step(job.plan(), job.plan().units(0), *toolchain,
                                            compile_settings, read_blob, calls.stop)
                              .moveInto(output))
    return error;
  return calls.stop.stop_requested() ? std::nullopt : std::optional(std::move(output));
}

void Worker::handle(const Delivery &delivery) {
  constexpr auto later = 500ms;
  JobCalls calls{.remote = remote, .stub = *stub};
  calls.request.set_worker(name);
  if (!calls.request.mutable_job()->ParseFromString(delivery.data()))
    return delivery.acknowledge();
  ActiveJob job{.ticket = calls.request.job(), .delivery = delivery};
  std::string key = job.ticket.SerializeAsString();
  calls.stop = job.stop.get_token();
  std::stop_callback on_abort(abort.get_token(), [&] { job.stop.request_stop(); });
  if (std::scoped_lock lock(mutex); !active_jobs.emplace(key, &job).second)
    return delivery.postpone(later);
  llvm::scope_exit forget_job([&] {
    std::scoped_lock lock(mutex);
    active_jobs.erase(key);
  });
  auto set_granted = [&](bool granted) {
    std::scoped_lock lock(mutex);
    job.granted = granted;
  };

  v1::TakeJobResponse taken;
  bool is_denied = failure_of(calls.take(taken)).kind == ErrorKind::denied;
  if (taken.outcome() == v1::TakeJobResponse::OUTCOME_DONE || is_denied)
    return delivery.acknowledge();
  if (taken.outcome() != v1::TakeJobResponse::OUTCOME_GRANTED)
    return delivery.postpone(later);
  set_granted(true);

  const std::string &unit = taken.plan().units(0).name();
  int64_t run = job.ticket.run();
  std::optional<v1::JobOutput> output;
  llvm::Error error = compile(calls, taken).moveInto(output);
  bool killed = has_kind(error, {ErrorKind::killed});
  std::string fault = llvm::toString(std::move(error));
  if (output) {
    error = calls.finish(*output);
    // A refused result would be refused again, so report the unit as failed instead.
    if (has_kind(error, {ErrorKind::bad_input, ErrorKind::over_limit})) {
      output.emplace().set_error("its result was refused: " + llvm::toString(std::move(error)));
      error = calls.finish(*output);
    }
    if (!error) {
      log.write(Log::Level::debug, "job_done", "finished " + unit, {{"run", run}, {"unit", unit}});
      return delivery.acknowledge();
    }
    std::string cause = llvm::toString(std::move(error));
    fault = calls.stop.stop_requested() ? "" : "its result was refused: " + cause;
  }

  // The server will offer the released job again, with a new ticket.
  set_granted(false);
  calls.release(fault, killed);
  delivery.acknowledge();
  if (!fault.empty()) {
    log.warn("job_released", "gave back " + unit + ": " + fault, {{"run", run}, {"unit", unit}});
    pause_for(killed ? 0s : 2s, drain);
  }
}

} // namespace

llvm::Error run_worker(const WorkerSettings &settings, const Remote &remote,
                       const std::stop_token &drain) {
  return Worker(settings, remote, drain).run();
}

} // namespace dwarfcov
