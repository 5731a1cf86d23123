#include "server/rpc/worker_handlers.h"

#include "server/rpc/chunks.h"
#include "server/store/blobs.h"
#include "server/store/commits.h"
#include "support/limits.h"
#include "support/text.h"

#include "llvm/ADT/StringSet.h"

namespace dwarfcov {
namespace {

constexpr size_t max_builds = 32;

/// Appends the token's id to a worker's name, so that it cannot speak for another token's worker.
llvm::Expected<std::string> qualified_worker_name(const Caller &caller, const std::string &given) {
  if (llvm::Error error = check_name(given, "worker", /*required=*/true))
    return error;
  return caller.token.id() == 0 ? given : given + "/" + std::to_string(caller.token.id());
}

/// Parses a worker's result, and applies the limits that our own sandbox keeps to.
llvm::Expected<v1::JobOutput> parse_output(const std::string &bytes, const v1::Plan &plan) {
  v1::JobOutput output;
  if (!output.ParseFromString(bytes) ||
      (output.error().empty() && output.reports_size() != plan.variants_size()))
    return llvm::createStringError("the result lacks a report for each variant");
  if (llvm::Error error = limits::check(output.notes_size(), limits::notes, "notes"))
    return error;
  output.set_error(as_message(output.error()));
  for (std::string &note : *output.mutable_notes())
    note = as_message(note);
  return output;
}

/// Returns the source file of the plan's only unit. A large or damaged one is left to FetchBlobs.
std::string main_source(Transaction &tx, const v1::Plan &plan) {
  Layout layout = layout_of(plan);
  for (const v1::File &file : plan.files())
    if (layout.name(file.path()) == plan.units(0).name() &&
        tx.find("SELECT 1 FROM blobs WHERE digest = ? AND size <= ?", file.digest(),
                int64_t{chunk_bytes}))
      return llvm::expectedToOptional(load_blob(tx, file.digest())).value_or("");
  return "";
}

} // namespace

grpc::Status WorkerHandlers::handle(Context *context, const char *method, CallGuard::Work work) {
  return guard.handle_worker(*context, method, [&](const Caller &caller) {
    return dispatcher
               ? work(caller)
               : fail(ErrorKind::not_ready, "the server takes no workers; start it with --nats");
  });
}

llvm::Expected<std::optional<Job>> WorkerHandlers::find_job(const Caller &caller,
                                                            const v1::JobTicket &ticket) {
  std::optional<Job> job = scheduler.with_queue(
      [&](JobQueue &jobs) { return jobs.find(ticket.run(), ticket.position()); });
  if (!job || job->unit().key() != ticket.key())
    return std::nullopt;
  if (llvm::Error error = caller.require("worker", job->run->project))
    return error;
  return job;
}

grpc::Status WorkerHandlers::Heartbeat(Context *context, const v1::HeartbeatRequest *request,
                                       v1::HeartbeatResponse *response) {
  return handle(context, __func__, [&](const Caller &caller) -> llvm::Error {
    v1::WorkerStatus worker;
    if (llvm::Error error =
            qualified_worker_name(caller, request->worker()).moveInto(*worker.mutable_name()))
      return error;
    if (llvm::Error error = limits::check(request->builds_size(), max_builds, "toolchains"))
      return error;
    for (const v1::JobTicket &ticket : request->held()) {
      llvm::Expected<std::optional<Job>> job = find_job(caller, ticket);
      if (!job)
        return job.takeError();
      if (*job)
        scheduler.with_queue(
            [&](JobQueue &jobs) { jobs.lease(**job, worker.name(), lease_end()); });
      else
        *response->add_ended() = ticket;
    }

    worker.set_slots(request->slots());
    worker.set_fault(as_message(request->fault().substr(0, 1000)));
    worker.set_project(caller.token.project());
    for (const std::string &build : request->builds())
      response->add_queues(queue_name(build, worker.project()));
    if (scheduler.update([&](JobQueue &jobs) {
          return jobs.register_worker(
              worker, {response->queues().begin(), response->queues().end()}, lease_end());
        }))
      log.info("worker_joined", "Worker " + worker.name() + " has joined",
               {{"worker", worker.name()}, {"slots", int64_t{worker.slots()}}});
    response->set_stream(dispatcher->stream);
    response->set_interval_ms(dispatcher->interval.count());
    for (const std::string &name : toolchains.names())
      if (auto toolchain = llvm::expectedToOptional(toolchains.find(name)))
        (*response->mutable_toolchains())[(*toolchain)->build()] = (*toolchain)->description();
    return llvm::Error::success();
  });
}

grpc::Status WorkerHandlers::TakeJob(Context *context, const v1::JobRequest *request,
                                     v1::TakeJobResponse *response) {
  return handle(context, __func__, [&](const Caller &caller) -> llvm::Error {
    std::string worker;
    if (llvm::Error error = qualified_worker_name(caller, request->worker()).moveInto(worker))
      return error;
    response->set_outcome(v1::TakeJobResponse::OUTCOME_DONE);
    std::optional<Job> job;
    if (llvm::Error error = find_job(caller, request->job()).moveInto(job); error || !job)
      return error;
    if (llvm::Expected<bool> reused = scheduler.try_reuse(*job); !reused || *reused)
      return reused.takeError();

    if (!scheduler.update([&](JobQueue &jobs) { return jobs.lease(*job, worker, lease_end()); })) {
      response->set_outcome(v1::TakeJobResponse::OUTCOME_LATER);
      return llvm::Error::success();
    }
    response->set_outcome(v1::TakeJobResponse::OUTCOME_GRANTED);
    *response->mutable_plan() = plan_for_unit(job->run->plan, job->unit());
    Transaction tx = database.read();
    response->set_source(main_source(tx, response->plan()));
    return llvm::Error::success();
  });
}

grpc::Status WorkerHandlers::FetchBlobs(Context *context, const v1::FetchBlobsRequest *request,
                                        grpc::ServerWriter<v1::BlobChunk> *writer) {
  return handle(context, __func__, [&](const Caller &caller) -> llvm::Error {
    std::optional<Job> job;
    if (llvm::Error error = find_job(caller, request->job()).moveInto(job))
      return error;
    if (!job)
      return fail(ErrorKind::not_found, "the job is done");
    llvm::StringSet<> allowed;
    for (const v1::File *file : files_of(job->run->plan, job->unit()))
      allowed.insert(file->digest());
    for (const std::string &digest : request->digests()) {
      if (!allowed.contains(digest))
        return fail(ErrorKind::denied, "the job has no file '" + digest.substr(0, 64) + "'");
      std::string content;
      // Each blob gets its own transaction, as a slow reader must not pin a snapshot.
      if (Transaction tx = database.read();
          llvm::Error error = load_blob(tx, digest).moveInto(content))
        return error;
      if (!write_chunks(
              *writer, v1::BlobChunk(), content,
              [&](v1::BlobChunk &last) { last.set_digest(digest); },
              /*ends_stream=*/&digest == &*request->digests().rbegin()))
        break;
    }
    return llvm::Error::success();
  });
}

grpc::Status WorkerHandlers::FinishJob(Context *context, grpc::ServerReader<v1::JobResult> *reader,
                                       v1::JobResponse *) {
  return handle(context, __func__, [&](const Caller &caller) -> llvm::Error {
    v1::JobResult chunk;
    if (!reader->Read(&chunk))
      return llvm::createStringError("there is no result");
    std::optional<Job> job;
    if (llvm::Error error = find_job(caller, chunk.job()).moveInto(job); error || !job)
      return error;
    std::string bytes = chunk.data();
    for (; !chunk.last(); bytes += chunk.data()) {
      if (!reader->Read(&chunk))
        return llvm::createStringError("the result ended before its last chunk");
      if (llvm::Error error = limits::check(bytes.size(), limits::blob_bytes, "bytes in a result"))
        return error;
    }
    llvm::Expected<v1::JobOutput> output = parse_output(bytes, job->run->plan);
    return output ? scheduler.finish(*job, *output) : output.takeError();
  });
}

grpc::Status WorkerHandlers::ReleaseJob(Context *context, const v1::JobRequest *request,
                                        v1::JobResponse *) {
  return handle(context, __func__, [&](const Caller &caller) -> llvm::Error {
    std::string worker;
    if (llvm::Error error = qualified_worker_name(caller, request->worker()).moveInto(worker))
      return error;
    std::optional<Job> job;
    if (llvm::Error error = find_job(caller, request->job()).moveInto(job); error || !job)
      return error;
    scheduler.release(*job, worker, as_message(request->fault().substr(0, 1000)),
                      request->killed());
    return llvm::Error::success();
  });
}

} // namespace dwarfcov
