#include "server/rpc/handlers.h"

#include "server/jobs/submission.h"
#include "server/queries/base.h"
#include "server/queries/catalog.h"
#include "server/queries/saved_run.h"
#include "server/queries/source.h"
#include "server/queries/trend_selection.h"
#include "server/rpc/chunks.h"
#include "server/store/selection.h"
#include "server/store/trend.h"
#include "server/store/upload.h"

#include "llvm/ADT/ScopeExit.h"

#include <future>

namespace dwarfcov {

grpc::Status Handlers::answer(Context *context, const char *method, const auto *request,
                              auto *response, auto query) {
  return guard.handle(*context, method, [&](const Caller &caller) {
    Transaction tx = database.read(caller.viewer());
    return query(tx, *request).moveInto(*response);
  });
}

grpc::Status Handlers::answer_in_pool(Context *context, const char *method, auto *response,
                                      auto query) {
  return guard.handle(*context, method, [&](const Caller &caller) {
    // The pool's own future is deferred: waiting for it would run the task right here.
    auto task = std::make_shared<std::packaged_task<llvm::Error()>>([&]() -> llvm::Error {
      if (context->IsCancelled())
        return fail(ErrorKind::unavailable, "the caller has gone");
      Transaction tx = database.read(caller.viewer());
      return query(tx).moveInto(*response);
    });
    std::future<llvm::Error> outcome = task->get_future();
    query_threads.async([task] { (*task)(); });
    return outcome.get();
  });
}

llvm::Error Handlers::can_compile(const Toolchain &toolchain) {
  if (!sandbox_checked)
    if (llvm::Error error = check_sandbox(toolchain))
      return error;
  sandbox_checked = true;
  return llvm::Error::success();
}

llvm::Error Handlers::read_run(const Caller &caller, int64_t id, v1::Run &run,
                               const std::string &key) {
  Transaction tx = database.read(caller.viewer());
  if (llvm::Error error = load_run(tx, id, key).moveInto(run))
    return error;
  run.set_hold_up(scheduler.hold_up_of(run));
  return llvm::Error::success();
}

llvm::Error Handlers::watch_until_ended(Context &context, const Caller &caller, int64_t id,
                                        llvm::function_ref<void(const v1::Run &)> on_change) {
  bool is_anonymous = caller.kind == Caller::Kind::anonymous;
  std::atomic<size_t> &count = is_anonymous ? anonymous_watches : watches;
  llvm::scope_exit leave([&] { --count; });
  if (size_t limit = is_anonymous ? limits::anonymous_watches : limits::watches; ++count > limit)
    return fail(ErrorKind::busy, llvm::Twine(limit) + " calls are waiting for runs already");

  // A proxy ends a call that is silent for long, as nginx does after a minute.
  constexpr auto longest_silence = std::chrono::seconds(20);
  std::optional<std::tuple<uint32_t, std::string, int64_t>> last_sent;
  auto start = std::chrono::steady_clock::now();
  // Only a run's end wakes us. Progress is polled, so a fast run sends no message for each unit.
  for (uint64_t seen = 0; !context.IsCancelled() && !watches_ended;
       seen = scheduler.wait_for_end(seen, std::chrono::milliseconds(100 + 2 * count))) {
    std::unique_lock one_at_a_time(poll_mutex);
    llvm::Expected<Caller> current_caller = guard.identify(context);
    if (!current_caller)
      return current_caller.takeError();
    v1::Run run;
    if (llvm::Error error = read_run(*current_caller, id, run))
      return error;
    one_at_a_time.unlock();
    bool ended = run.state() != v1::Run::STATE_RUNNING;
    std::tuple state(run.progress().finished(), run.hold_up(),
                     (std::chrono::steady_clock::now() - start) / longest_silence);
    if (ended || std::exchange(last_sent, state) != state)
      on_change(run);
    if (ended)
      return llvm::Error::success();
    // A shared server waits for its operator to fix a fault. A local user is told at once.
    if (std::string fault = scheduler.fault_of(id); !is_shared && !fault.empty())
      return fail(ErrorKind::internal, "run " + llvm::Twine(id) + " has stopped: " + fault +
                                           "; submit it again to resume it");
  }
  return fail(ErrorKind::unavailable, "the server is stopping; the run resumes when it is back");
}

grpc::Status Handlers::Submit(Context *context, const v1::SubmitRequest *request,
                              v1::SubmitResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    const v1::Origin &origin = request->origin();
    if (llvm::Error error = caller.require("submit", origin.project()))
      return error;
    if (guard.stopping)
      return fail(ErrorKind::unavailable, "the server is stopping");
    llvm::Expected<StartedRun> started = accept_sources(
        database, toolchains, *request,
        [&](const Toolchain &toolchain) { return can_compile(toolchain); },
        server_limits.queued_jobs);
    if (!started)
      return started.takeError();
    if (!started->repeated)
      log.info("run_accepted",
               "Run " + llvm::Twine(started->id) + " is " + origin.project() + " at " +
                   origin.commit().id(),
               {{"run", started->id},
                {"project", origin.project()},
                {"commit", origin.commit().id()},
                {"token_id", static_cast<int64_t>(caller.token.id())}});
    scheduler.schedule_run(started->id);
    response->set_repeated(started->repeated);
    if (!request->wait())
      return read_run(caller, started->id, *response->mutable_run());
    return watch_until_ended(*context, caller, started->id,
                             [&](const v1::Run &run) { *response->mutable_run() = run; });
  });
}

grpc::Status Handlers::Record(Context *context, const v1::RecordRequest *request,
                              v1::SubmitResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require("submit", request->origin().project()))
      return error;
    llvm::Expected<StartedRun> started = accept_reports(database, *request);
    if (!started)
      return started.takeError();
    response->set_repeated(started->repeated);
    return read_run(caller, started->id, *response->mutable_run());
  });
}

grpc::Status Handlers::FindMissingBlobs(Context *context,
                                        const v1::FindMissingBlobsRequest *request,
                                        v1::FindMissingBlobsResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require("submit", request->project()))
      return error;
    Transaction tx = database.read();
    return find_missing_blobs(tx, *request).moveInto(*response);
  });
}

grpc::Status Handlers::UploadBlobs(Context *context, grpc::ServerReader<v1::BlobChunk> *reader,
                                   v1::UploadBlobsResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require_somewhere("submit"))
      return error;
    return receive_blobs(
               database, [&](v1::BlobChunk &chunk) { return reader->Read(&chunk); },
               server_limits.upload_mib << 20,
               [&](const std::string &project) { return caller.require("submit", project); })
        .moveInto(*response);
  });
}

grpc::Status Handlers::WatchRun(Context *context, const v1::RunRequest *request,
                                grpc::ServerWriter<v1::Run> *writer) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (v1::Run run;
        llvm::Error error = read_run(caller, request->run_id(), run, request->run_key()))
      return error;
    return watch_until_ended(*context, caller, request->run_id(),
                             [&](const v1::Run &run) { writer->Write(run); });
  });
}

grpc::Status Handlers::CancelRun(Context *context, const v1::RunRequest *request,
                                 v1::Run *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = read_run(caller, request->run_id(), *response, request->run_key()))
      return error;
    if (llvm::Error error = caller.require("submit", response->project()))
      return error;
    scheduler.cancel(request->run_id(), request->withdraw());
    return read_run(caller, request->run_id(), *response);
  });
}

grpc::Status Handlers::GetReport(Context *context, const v1::RunSelector *request,
                                 v1::Run *response) {
  return answer(context, __func__, request, response, [&](Transaction &tx, const auto &) {
    llvm::Expected<v1::Run> run = select_run(tx, *request);
    if (!run)
      return run;
    run->set_hold_up(scheduler.hold_up_of(*run));
    if (request->run_id() == 0 || request->with_other_runs())
      if (llvm::Error error = add_other_runs(tx, *run))
        return llvm::Expected<v1::Run>(std::move(error));
    return run;
  });
}

grpc::Status Handlers::GetToolchain(Context *context, const v1::GetToolchainRequest *request,
                                    v1::Toolchain *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require_somewhere("read"))
      return error;
    llvm::Expected<std::shared_ptr<const Toolchain>> toolchain =
        request->has_like() ? toolchains.find_like(request->like())
                            : toolchains.find(request->name());
    if (toolchain)
      *response = (*toolchain)->info;
    return toolchain.takeError();
  });
}

grpc::Status Handlers::ListProjects(Context *context, const v1::ListProjectsRequest *request,
                                    v1::ListProjectsResponse *response) {
  return answer(context, __func__, request, response, list_projects);
}

grpc::Status Handlers::ListBranches(Context *context, const v1::ListBranchesRequest *request,
                                    v1::ListBranchesResponse *response) {
  return answer(context, __func__, request, response, list_branches);
}

grpc::Status Handlers::ListRuns(Context *context, const v1::ListRunsRequest *request,
                                v1::ListRunsResponse *response) {
  return answer(context, __func__, request, response, [&](Transaction &tx, const auto &) {
    llvm::Expected<v1::ListRunsResponse> listed = list_runs(tx, *request);
    if (listed)
      for (v1::Run &run : *listed->mutable_runs())
        run.set_hold_up(scheduler.hold_up_of(run));
    return listed;
  });
}

grpc::Status Handlers::ListUnits(Context *context, const v1::ListUnitsRequest *request,
                                 v1::ListUnitsResponse *response) {
  return answer(context, __func__, request, response, list_units);
}

grpc::Status Handlers::GetSource(Context *context, const v1::GetSourceRequest *request,
                                 v1::GetSourceResponse *response) {
  return answer(context, __func__, request, response, get_source);
}

grpc::Status Handlers::ListFiles(Context *context, const v1::ListRowsRequest *request,
                                 v1::ListFilesResponse *response) {
  return answer_in_pool(context, __func__, response,
                        [&](Transaction &tx) { return report_queries.list_files(tx, *request); });
}

grpc::Status Handlers::ListFunctions(Context *context, const v1::ListRowsRequest *request,
                                     v1::ListFunctionsResponse *response) {
  return answer_in_pool(context, __func__, response, [&](Transaction &tx) {
    return report_queries.list_functions(tx, *request);
  });
}

grpc::Status Handlers::ListVariables(Context *context, const v1::ListRowsRequest *request,
                                     v1::ListVariablesResponse *response) {
  return answer_in_pool(context, __func__, response, [&](Transaction &tx) {
    return report_queries.list_variables(tx, *request);
  });
}

grpc::Status Handlers::ListFindings(Context *context, const v1::ListFindingsRequest *request,
                                    v1::ListFindingsResponse *response) {
  return answer_in_pool(context, __func__, response, [&](Transaction &tx) {
    return report_queries.list_findings(tx, *request);
  });
}

grpc::Status Handlers::Compare(Context *context, const v1::CompareRequest *request,
                               v1::CompareResponse *response) {
  return answer_in_pool(context, __func__, response,
                        [&](Transaction &tx) { return report_queries.compare(tx, *request); });
}

grpc::Status Handlers::FindBase(Context *context, const v1::FindBaseRequest *request,
                                v1::FindBaseResponse *response) {
  return answer(context, __func__, request, response, find_base);
}

grpc::Status Handlers::ExportRun(Context *context, const v1::RunSelector *request,
                                 grpc::ServerWriter<v1::BlobChunk> *writer) {
  std::string bytes;
  Status status = answer_in_pool(context, __func__, &bytes,
                                 [&](Transaction &tx) { return export_run(tx, *request); });
  if (status.ok())
    write_chunks(*writer, v1::BlobChunk(), bytes, [](v1::BlobChunk &) {});
  return status;
}

grpc::Status Handlers::GetTrend(Context *context, const v1::GetTrendRequest *request,
                                v1::Trend *response) {
  auto query = [&](Transaction &tx) -> llvm::Expected<v1::Trend> {
    llvm::Expected<v1::Trend> trend = load_trend(tx, *request);
    if (trend && request->filter().ByteSizeLong() != 0)
      if (llvm::Error error = narrow_trend(tx, request->filter(), *trend))
        return error;
    if (trend)
      verdicts.add_to(tx, *request, *trend);
    return trend;
  };
  return answer_in_pool(context, __func__, response, query);
}

} // namespace dwarfcov
