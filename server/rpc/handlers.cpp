#include "server/rpc/handlers.h"

#include "server/compile/messages.h"
#include "server/jobs/intake.h"
#include "server/queries/base.h"
#include "server/queries/catalog.h"
#include "server/queries/saved_run.h"
#include "server/queries/source.h"
#include "server/store/selection.h"
#include "server/store/trend.h"
#include "server/store/upload.h"

namespace dwarfcov {
namespace {

grpc::StatusCode code_for(Cause cause) {
  switch (cause) {
  case Cause::bad_request:
    return grpc::INVALID_ARGUMENT;
  case Cause::not_found:
    return grpc::NOT_FOUND;
  case Cause::conflict:
    return grpc::ALREADY_EXISTS;
  case Cause::not_ready:
    return grpc::FAILED_PRECONDITION;
  case Cause::over_limit:
    return grpc::RESOURCE_EXHAUSTED;
  case Cause::unavailable:
    return grpc::UNAVAILABLE;
  case Cause::internal:
    return grpc::INTERNAL;
  }
  llvm_unreachable("every cause is handled");
}

grpc::Status handle(llvm::function_ref<llvm::Error()> work) {
  // The message travels in a header, of which clients take 8 KiB, at up to three bytes a byte.
  constexpr size_t max_message_bytes = 2400;
  try {
    llvm::Error error = guard_store(work);
    if (!error)
      return grpc::Status::OK;
    Failure failure = failure_of(std::move(error));
    return {code_for(failure.cause), as_message(failure.text.substr(0, max_message_bytes))};
  } catch (const std::exception &error) {
    return {grpc::INTERNAL, as_message(std::string(error.what()).substr(0, max_message_bytes))};
  }
}

} // namespace

template <typename Response, typename Query>
grpc::Status Handlers::answer(Response *response, Query query) {
  return handle([&] {
    Transaction tx = database.read();
    return query(tx).moveInto(*response);
  });
}

llvm::Error Handlers::can_compile(const Toolchain &toolchain) {
  if (!sandbox_settled)
    if (llvm::Error error = check_sandbox(toolchain))
      return error;
  sandbox_settled = true;
  return llvm::Error::success();
}

llvm::Error Handlers::read_run(int64_t id, v1::Run &run) {
  Transaction tx = database.read();
  return load_run(tx, id).moveInto(run);
}

llvm::Error Handlers::follow(Context &context, int64_t id,
                             llvm::function_ref<void(const v1::Run &)> on_change) {
  std::optional<uint32_t> finished;
  while (!context.IsCancelled() && !stopping) {
    uint64_t seen = scheduler.changes();
    v1::Run run;
    if (llvm::Error error = read_run(id, run))
      return error;
    bool ended = run.state() != v1::Run::STATE_RUNNING;
    if (ended || std::exchange(finished, run.progress().finished()) != run.progress().finished())
      on_change(run);
    if (ended)
      return llvm::Error::success();
    if (llvm::Error error = scheduler.check_not_stalled(id))
      return error;
    // Nothing wakes us when the caller leaves, or when another process advances the run.
    scheduler.wait_for_change(seen, std::chrono::milliseconds(200));
  }
  return fail(Cause::unavailable, "the server is stopping; the run resumes when it is back");
}

grpc::Status Handlers::Submit(Context *context, const v1::SubmitRequest *request,
                              v1::SubmitResponse *response) {
  return handle([&]() -> llvm::Error {
    llvm::Expected<StartedRun> started =
        accept_sources(database, toolchains, *request,
                       [&](const Toolchain &toolchain) { return can_compile(toolchain); });
    if (!started)
      return started.takeError();
    scheduler.adopt(started->id);
    response->set_repeated(started->repeated);
    if (!request->wait())
      return read_run(started->id, *response->mutable_run());
    return follow(*context, started->id,
                  [&](const v1::Run &run) { *response->mutable_run() = run; });
  });
}

grpc::Status Handlers::Record(Context *, const v1::RecordRequest *request,
                              v1::SubmitResponse *response) {
  return handle([&]() -> llvm::Error {
    llvm::Expected<StartedRun> started = accept_reports(database, *request);
    if (!started)
      return started.takeError();
    response->set_repeated(started->repeated);
    return read_run(started->id, *response->mutable_run());
  });
}

grpc::Status Handlers::FindMissingBlobs(Context *, const v1::FindMissingBlobsRequest *request,
                                        v1::FindMissingBlobsResponse *response) {
  return answer(response, [&](Transaction &tx) { return find_missing_blobs(tx, *request); });
}

grpc::Status Handlers::UploadBlobs(Context *, grpc::ServerReader<v1::BlobChunk> *reader,
                                   v1::UploadBlobsResponse *response) {
  return handle([&] {
    return receive_blobs(database, [&](v1::BlobChunk &chunk) { return reader->Read(&chunk); })
        .moveInto(*response);
  });
}

grpc::Status Handlers::WatchRun(Context *context, const v1::RunRequest *request,
                                grpc::ServerWriter<v1::Run> *writer) {
  return handle([&] {
    return follow(*context, request->run_id(), [&](const v1::Run &run) { writer->Write(run); });
  });
}

grpc::Status Handlers::CancelRun(Context *, const v1::RunRequest *request, v1::Run *response) {
  return handle([&] {
    scheduler.cancel(request->run_id());
    return read_run(request->run_id(), *response);
  });
}

grpc::Status Handlers::GetReport(Context *, const v1::RunSelector *request, v1::Run *response) {
  return answer(response, [&](Transaction &tx) { return select_run(tx, *request); });
}

grpc::Status Handlers::GetToolchain(Context *, const v1::GetToolchainRequest *request,
                                    v1::Toolchain *response) {
  return handle([&] {
    llvm::Expected<std::shared_ptr<const Toolchain>> toolchain = toolchains.find(request->name());
    if (toolchain)
      *response = (*toolchain)->info;
    return toolchain.takeError();
  });
}

grpc::Status Handlers::ListProjects(Context *, const v1::ListProjectsRequest *request,
                                    v1::ListProjectsResponse *response) {
  return answer(response, [&](Transaction &tx) { return list_projects(tx, *request); });
}

grpc::Status Handlers::ListBranches(Context *, const v1::ListBranchesRequest *request,
                                    v1::ListBranchesResponse *response) {
  return answer(response, [&](Transaction &tx) { return list_branches(tx, *request); });
}

grpc::Status Handlers::ListRuns(Context *, const v1::ListRunsRequest *request,
                                v1::ListRunsResponse *response) {
  return answer(response, [&](Transaction &tx) { return list_runs(tx, *request); });
}

grpc::Status Handlers::ListUnits(Context *, const v1::ListUnitsRequest *request,
                                 v1::ListUnitsResponse *response) {
  return answer(response, [&](Transaction &tx) { return list_units(tx, *request); });
}

grpc::Status Handlers::GetSource(Context *, const v1::GetSourceRequest *request,
                                 v1::GetSourceResponse *response) {
  return answer(response, [&](Transaction &tx) { return get_source(tx, *request); });
}

grpc::Status Handlers::ListFiles(Context *, const v1::ListRowsRequest *request,
                                 v1::ListFilesResponse *response) {
  return answer(response, [&](Transaction &tx) { return results.list_files(tx, *request); });
}

grpc::Status Handlers::ListFunctions(Context *, const v1::ListRowsRequest *request,
                                     v1::ListFunctionsResponse *response) {
  return answer(response, [&](Transaction &tx) { return results.list_functions(tx, *request); });
}

grpc::Status Handlers::ListVariables(Context *, const v1::ListRowsRequest *request,
                                     v1::ListVariablesResponse *response) {
  return answer(response, [&](Transaction &tx) { return results.list_variables(tx, *request); });
}

grpc::Status Handlers::ListFindings(Context *, const v1::ListFindingsRequest *request,
                                    v1::ListFindingsResponse *response) {
  return answer(response, [&](Transaction &tx) { return results.list_findings(tx, *request); });
}

grpc::Status Handlers::Compare(Context *, const v1::CompareRequest *request,
                               v1::CompareResponse *response) {
  return answer(response, [&](Transaction &tx) { return results.compare(tx, *request); });
}

grpc::Status Handlers::FindBase(Context *, const v1::FindBaseRequest *request,
                                v1::FindBaseResponse *response) {
  return answer(response, [&](Transaction &tx) { return find_base(tx, *request); });
}

grpc::Status Handlers::ExportRun(Context *, const v1::RunSelector *request,
                                 grpc::ServerWriter<v1::BlobChunk> *writer) {
  constexpr size_t chunk_bytes = size_t{1} << 20;
  std::string bytes;
  Status status = answer(&bytes, [&](Transaction &tx) { return export_run(tx, *request); });
  v1::BlobChunk chunk;
  for (size_t start = 0; start < bytes.size(); start += chunk_bytes) {
    chunk.set_data(bytes.substr(start, chunk_bytes));
    if (!writer->Write(chunk))
      break;
  }
  return status;
}

grpc::Status Handlers::GetTrend(Context *, const v1::GetTrendRequest *request,
                                v1::Trend *response) {
  return answer(response, [&](Transaction &tx) { return load_trend(tx, *request); });
}

} // namespace dwarfcov
