#include "client/submit.h"

#include "client/output.h"
#include "report/wording.h"
#include "server/compile/digest.h"
#include "server/compile/files.h"

#include <set>
#include <thread>

namespace dwarfcov {
namespace {

// All well under gRPC's 4 MiB a message.
constexpr size_t chunk_bytes = size_t{1} << 20;
constexpr size_t digests_per_call = 20'000;
constexpr auto restart_patience = std::chrono::seconds(60);

llvm::Expected<std::vector<const Upload *>> find_missing(Connection &connection,
                                                         const std::string &project,
                                                         const std::vector<Upload> &uploads) {
  std::set<std::string> digests;
  for (size_t start = 0; start < uploads.size(); start += digests_per_call) {
    v1::FindMissingBlobsRequest request;
    request.set_project(project);
    for (const Upload &upload :
         llvm::ArrayRef(uploads).drop_front(start).take_front(digests_per_call))
      request.add_digests(upload.digest);
    auto response = connection.call(&Connection::Stub::FindMissingBlobs, request);
    if (!response)
      return response.takeError();
    digests.insert(response->digests().begin(), response->digests().end());
  }
  std::vector<const Upload *> missing;
  for (const Upload &upload : uploads)
    if (digests.erase(upload.digest))
      missing.push_back(&upload);
  return missing;
}

bool write_blob(grpc::ClientWriter<v1::BlobChunk> &writer, const std::string &project,
                std::string_view content, const std::string &digest) {
  v1::BlobChunk chunk;
  chunk.set_project(project);
  do {
    chunk.set_data(std::string(content.substr(0, chunk_bytes)));
    content.remove_prefix(chunk.data().size());
    if (content.empty())
      chunk.set_digest(digest);
    if (!writer.Write(chunk))
      return false;
  } while (!content.empty());
  return true;
}

std::string progress_detail(const v1::Progress &progress) {
  std::string detail = " units";
  if (progress.reused() != 0)
    detail += ", " + count_text(progress.reused()) + " unchanged";
  if (progress.failed() != 0)
    detail += ", " + count_text(progress.failed()) + " failed";
  return detail;
}

/// Updates `run` until it ends or the connection fails for good.
grpc::Status watch(Connection &connection, v1::Run &run, const std::stop_token &stop) {
  ProgressLine progress("Compiling");
  v1::RunRequest request;
  request.set_run_id(run.id());
  for (auto last_heard = std::chrono::steady_clock::now();;) {
    grpc::ClientContext context;
    std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
    auto reader = connection.stub().WatchRun(&context, request);
    bool heard = false;
    for (v1::Run update; reader->Read(&update); heard = true) {
      run = update;
      progress.update(run.progress().finished(), run.progress().units(),
                      progress_detail(run.progress()));
    }
    grpc::Status status = reader->Finish();
    if (heard)
      last_heard = std::chrono::steady_clock::now();
    if (status.error_code() != grpc::UNAVAILABLE || stop.stop_requested() ||
        std::chrono::steady_clock::now() - last_heard > restart_patience)
      return status;
    if (heard)
      tell("The server has gone; waiting a minute for it to come back.");
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

} // namespace

llvm::Error upload_missing(Connection &connection, const std::string &project,
                           const std::vector<Upload> &uploads) {
  llvm::Expected<std::vector<const Upload *>> missing = find_missing(connection, project, uploads);
  if (!missing || missing->empty())
    return missing.takeError();

  ProgressLine progress("Uploading");
  grpc::ClientContext context;
  v1::UploadBlobsResponse response;
  auto writer = connection.stub().UploadBlobs(&context, &response);
  for (size_t done = 0; const Upload *upload : *missing) {
    std::string from_file;
    if (!upload->path.empty()) {
      llvm::Error error = read_file(upload->path).moveInto(from_file);
      if (!error && digest_of(from_file) != upload->digest)
        error = llvm::createStringError(upload->path + " changed while it was being submitted");
      if (error) {
        context.TryCancel();
        writer->Finish();
        return error;
      }
    }
    if (!write_blob(*writer, project, upload->path.empty() ? upload->content : from_file,
                    upload->digest))
      break;
    progress.update(++done, missing->size(), " files");
  }
  writer->WritesDone();
  return connection.check(writer->Finish());
}

llvm::Expected<v1::Run> submit_and_watch(Connection &connection, v1::SubmitRequest request,
                                         const std::stop_token &stop) {
  if (request.sources().ByteSizeLong() > chunk_bytes) {
    Upload manifest{.content = request.sources().SerializeAsString()};
    manifest.digest = digest_of(manifest.content);
    request.set_sources_digest(manifest.digest);
    if (llvm::Error error = upload_missing(connection, request.origin().project(), {manifest}))
      return error;
  }
  llvm::Expected<v1::SubmitResponse> response = connection.call(&Connection::Stub::Submit, request);
  if (!response)
    return response.takeError();
  v1::Run run = response->run();
  if (response->repeated() && !request.unrecorded())
    tell("The same was submitted before, as run " + llvm::Twine(run.id()) + ".");
  if (response->repeated() && run.state() != v1::Run::STATE_RUNNING)
    return run;

  grpc::Status status = watch(connection, run, stop);
  if (stop.stop_requested() && response->repeated())
    return exit_error(ExitCode::run_failed, "interrupted; run " + llvm::Twine(run.id()) +
                                                " is an earlier request's, and is not cancelled");
  if (stop.stop_requested()) {
    v1::RunRequest cancel;
    cancel.set_run_id(run.id());
    return connection.call(&Connection::Stub::CancelRun, cancel);
  }
  if (llvm::Error error = connection.check(status))
    return error;
  return run;
}

llvm::Expected<v1::Run>
record_reports(Connection &connection, v1::RecordRequest request,
               const std::vector<std::pair<std::string, const v1::ObjectReport *>> &reports) {
  std::vector<Upload> uploads;
  for (const auto &[path, report] : reports) {
    Upload &upload = uploads.emplace_back(Upload{.content = report->SerializeAsString()});
    upload.digest = digest_of(upload.content);
    v1::RecordedUnit &unit = *request.add_units();
    unit.set_path(path);
    unit.set_report_digest(upload.digest);
  }
  if (llvm::Error error = upload_missing(connection, request.origin().project(), uploads))
    return error;
  llvm::Expected<v1::SubmitResponse> response = connection.call(&Connection::Stub::Record, request);
  if (!response)
    return response.takeError();
  return response->run();
}

} // namespace dwarfcov
