// Implements the calls of service.proto. A handler only checks the caller's rights, and passes the
// call on to the jobs, the store or the queries.
#pragma once

#include "dwarfcov/v1/service.grpc.pb.h"
#include "server/jobs/scheduler.h"
#include "server/queries/verdicts.h"
#include "server/rpc/call_guard.h"
#include "server/rpc/service.h"

#include "llvm/Support/ThreadPool.h"

namespace dwarfcov {

class Handlers final : public v1::Dwarfcov::Service {
public:
  using Context = grpc::ServerContext;
  using Status = grpc::Status;

  Handlers(CallGuard &guard, Database &database, Toolchains &toolchains, Scheduler &scheduler,
           ReportQueries &report_queries, Verdicts &verdicts, const ServiceSettings &settings)
      : guard(guard), database(database), toolchains(toolchains), scheduler(scheduler),
        is_shared(!settings.listen.empty()), server_limits(settings.limits), log(settings.log),
        report_queries(report_queries), verdicts(verdicts),
        sandbox_checked(!settings.compile.sandboxed || settings.workers == 0) {}

  llvm::Error can_compile(const Toolchain &toolchain);
  /// Makes the calls that wait for a run return UNAVAILABLE.
  void end_watches() { watches_ended = true; }

  Status Submit(Context *, const v1::SubmitRequest *, v1::SubmitResponse *) override;
  Status Record(Context *, const v1::RecordRequest *, v1::SubmitResponse *) override;
  Status FindMissingBlobs(Context *, const v1::FindMissingBlobsRequest *,
                          v1::FindMissingBlobsResponse *) override;
  Status UploadBlobs(Context *, grpc::ServerReader<v1::BlobChunk> *,
                     v1::UploadBlobsResponse *) override;
  Status WatchRun(Context *, const v1::RunRequest *, grpc::ServerWriter<v1::Run> *) override;
  Status CancelRun(Context *, const v1::RunRequest *, v1::Run *) override;
  Status GetReport(Context *, const v1::RunSelector *, v1::Run *) override;
  Status GetToolchain(Context *, const v1::GetToolchainRequest *, v1::Toolchain *) override;
  Status ListProjects(Context *, const v1::ListProjectsRequest *,
                      v1::ListProjectsResponse *) override;
  Status ListBranches(Context *, const v1::ListBranchesRequest *,
                      v1::ListBranchesResponse *) override;
  Status ListRuns(Context *, const v1::ListRunsRequest *, v1::ListRunsResponse *) override;
  Status ListUnits(Context *, const v1::ListUnitsRequest *, v1::ListUnitsResponse *) override;
  Status GetSource(Context *, const v1::GetSourceRequest *, v1::GetSourceResponse *) override;
  Status ListFiles(Context *, const v1::ListRowsRequest *, v1::ListFilesResponse *) override;
  Status ListFunctions(Context *, const v1::ListRowsRequest *,
                       v1::ListFunctionsResponse *) override;
  Status ListVariables(Context *, const v1::ListRowsRequest *,
                       v1::ListVariablesResponse *) override;
  Status ListFindings(Context *, const v1::ListFindingsRequest *,
                      v1::ListFindingsResponse *) override;
  Status Compare(Context *, const v1::CompareRequest *, v1::CompareResponse *) override;
  Status FindBase(Context *, const v1::FindBaseRequest *, v1::FindBaseResponse *) override;
  Status ExportRun(Context *, const v1::RunSelector *,
                   grpc::ServerWriter<v1::BlobChunk> *) override;
  Status GetTrend(Context *, const v1::GetTrendRequest *, v1::Trend *) override;

private:
  llvm::Error read_run(const Caller &caller, int64_t id, v1::Run &run, const std::string &key = "");
  /// Calls `on_change` with each new state of the run, until that has ended.
  llvm::Error watch_until_ended(Context &context, const Caller &caller, int64_t id,
                                llvm::function_ref<void(const v1::Run &)> on_change);
  /// Runs `query` on one snapshot of what the caller may see.
  Status answer(Context *context, const char *method, const auto *request, auto *response,
                auto query);
  /// Does the same on `query_threads`, for a query that loads a run's reports.
  Status answer_in_pool(Context *context, const char *method, auto *response, auto query);

  CallGuard &guard;
  Database &database;
  Toolchains &toolchains;
  Scheduler &scheduler;
  bool is_shared;
  ServerLimits server_limits;
  Log log;
  ReportQueries &report_queries;
  Verdicts &verdicts;
  /// The pool has a thread for each core. On gRPC's many threads, large queries would multiply the
  /// memory: they would all run at once, and each thread's heap keeps what its largest query took.
  llvm::StdThreadPool query_threads;
  std::atomic<bool> sandbox_checked;
  /// These count the calls that wait for a run, each of which holds a thread. Calls without a token
  /// are counted apart, so that they cannot crowd out the rest.
  std::atomic<size_t> watches = 0;
  std::atomic<size_t> anonymous_watches = 0;
  /// Watches all wake together, and without this lock each would open a database connection.
  std::mutex poll_mutex;
  std::atomic<bool> watches_ended = false;
};

} // namespace dwarfcov
