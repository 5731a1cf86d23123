// Implements the calls of worker.proto, by which remote workers take and finish jobs.
#pragma once

#include "dwarfcov/v1/worker.grpc.pb.h"
#include "server/jobs/dispatcher.h"
#include "server/rpc/call_guard.h"

namespace dwarfcov {

class WorkerHandlers final : public v1::Workers::Service {
public:
  using Context = grpc::ServerContext;
  using Status = grpc::Status;

  /// Without a dispatcher, every call is refused.
  WorkerHandlers(CallGuard &guard, Database &database, Toolchains &toolchains, Scheduler &scheduler,
                 const Dispatcher *dispatcher, Log log)
      : guard(guard), database(database), toolchains(toolchains), scheduler(scheduler),
        dispatcher(dispatcher), log(log) {}

  Status Heartbeat(Context *, const v1::HeartbeatRequest *, v1::HeartbeatResponse *) override;
  Status TakeJob(Context *, const v1::JobRequest *, v1::TakeJobResponse *) override;
  Status FetchBlobs(Context *, const v1::FetchBlobsRequest *,
                    grpc::ServerWriter<v1::BlobChunk> *) override;
  Status FinishJob(Context *, grpc::ServerReader<v1::JobResult> *, v1::JobResponse *) override;
  Status ReleaseJob(Context *, const v1::JobRequest *, v1::JobResponse *) override;

private:
  Status handle(Context *context, const char *method, CallGuard::Work work);
  /// Returns nothing if the job is done, and fails if the caller may not work for its project.
  llvm::Expected<std::optional<Job>> find_job(const Caller &caller, const v1::JobTicket &ticket);
  JobQueue::Time lease_end() const { return std::chrono::steady_clock::now() + dispatcher->lease; }

  CallGuard &guard;
  Database &database;
  Toolchains &toolchains;
  Scheduler &scheduler;
  const Dispatcher *dispatcher;
  Log log;
};

} // namespace dwarfcov
