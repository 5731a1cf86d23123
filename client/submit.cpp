#include "client/submit.h"

#include "client/output.h"
#include "report/wording.h"
#include "server/compile/digest.h"
#include "server/compile/files.h"
#include "server/rpc/chunks.h"

#include <set>
#include <thread>

namespace dwarfcov {
namespace {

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

/// A fault of ours goes to `error`, and one of the server's or the connection's into the result.
grpc::Status send_blobs(Connection &connection, const std::string &project,
                        const std::vector<const Upload *> &uploads, std::string &error) {
  ProgressLine progress("Uploading");
  std::unique_ptr<grpc::ClientContext> context = connection.context();
  v1::UploadBlobsResponse response;
  auto writer = connection.stub().UploadBlobs(context.get(), &response);
  v1::BlobChunk chunk;
  chunk.set_project(project);
  for (size_t done = 0; const Upload *upload : uploads) {
    std::string from_file;
    if (!upload->path.empty()) {
      error = llvm::toString(read_file(upload->path).moveInto(from_file));
      if (error.empty() && digest_of(from_file) != upload->digest)
        error = upload->path + " changed while it was being submitted";
      if (!error.empty()) {
        context->TryCancel();
        break;
      }
    }
    if (!write_chunks(*writer, chunk, upload->path.empty() ? upload->content : from_file,
                      [&](v1::BlobChunk &last) { last.set_digest(upload->digest); }))
      break;
    progress.update(++done, uploads.size(), " files");
  }
  writer->WritesDone();
  return writer->Finish();
}

std::string progress_detail(const v1::Progress &progress) {
  std::string detail = " units";
  if (progress.reused() != 0)
    detail += ", " + count_text(progress.reused()) + " unchanged";
  if (progress.failed() != 0)
    detail += ", " + count_text(progress.failed()) + " failed";
  return detail;
}

v1::RunRequest request_for(const v1::Run &run) {
  v1::RunRequest request;
  request.set_run_id(run.id());
  request.set_run_key(run.key());
  return request;
}

llvm::Expected<v1::Run> withdraw(Connection &connection, const v1::Run &run) {
  v1::RunRequest request = request_for(run);
  request.set_withdraw(true);
  llvm::Expected<v1::Run> left = connection.call(&Connection::Stub::CancelRun, request);
  if (left && left->state() == v1::Run::STATE_RUNNING)
    return exit_error(ExitCode::run_failed, "interrupted; run " + llvm::Twine(run.id()) +
                                                " is another request's too, and is not cancelled");
  return left;
}

/// Updates `run` until it ends or the connection fails for good.
grpc::Status watch(Connection &connection, v1::Run &run, const std::stop_token &stop) {
  ProgressLine progress("Compiling");
  v1::RunRequest request = request_for(run);
  std::string hold_up;
  return connection.persist(
      [&] {
        std::unique_ptr<grpc::ClientContext> context = connection.context();
        std::stop_callback on_stop(stop, [&] { context->TryCancel(); });
        auto reader = connection.stub().WatchRun(context.get(), request);
        for (v1::Run update; reader->Read(&update); connection.note_answer()) {
          run = update;
          if (std::exchange(hold_up, run.hold_up()) != run.hold_up() && !hold_up.empty())
            tell("Waiting: " + hold_up);
          progress.update(run.progress().finished(), run.progress().units(),
                          progress_detail(run.progress()));
        }
        return reader->Finish();
      },
      stop);
}

} // namespace

llvm::Error upload_missing(Connection &connection, const std::string &project,
                           const std::vector<Upload> &uploads) {
  // The server keeps the blobs that came before a cut, so each try has less to send.
  for (int tries_left = 5;; --tries_left) {
    llvm::Expected<std::vector<const Upload *>> missing =
        find_missing(connection, project, uploads);
    if (!missing || missing->empty())
      return missing.takeError();
    std::string error;
    grpc::Status status = send_blobs(connection, project, *missing, error);
    if (!error.empty())
      return llvm::createStringError(error);
    if ((status.error_code() != grpc::UNAVAILABLE && !is_busy(status)) || tries_left == 0)
      return connection.check(status);
    std::this_thread::sleep_for(std::chrono::seconds(is_busy(status) ? 2 : 0));
    tell("The upload was cut; sending the rest.");
  }
}

llvm::Expected<v1::Run> submit_and_watch(Connection &connection, v1::SubmitRequest request,
                                         std::vector<Upload> uploads, const std::stop_token &stop) {
  if (request.sources().ByteSizeLong() > chunk_bytes) {
    Upload &manifest =
        uploads.emplace_back(Upload{.content = request.sources().SerializeAsString()});
    manifest.digest = digest_of(manifest.content);
    request.set_sources_digest(manifest.digest);
  }
  for (int tries_left = 2;; --tries_left) {
    if (llvm::Error error = upload_missing(connection, request.origin().project(), uploads))
      return error;
    llvm::Expected<v1::SubmitResponse> response =
        connection.call(&Connection::Stub::Submit, request);
    if (!response)
      return response.takeError();
    v1::Run run = response->run();
    if (response->repeated() && !request.unrecorded())
      tell("The same was submitted before, as run " + llvm::Twine(run.id()) + ".");
    if (response->repeated() && run.state() != v1::Run::STATE_RUNNING)
      return run;

    grpc::Status status = watch(connection, run, stop);
    if (stop.stop_requested())
      return withdraw(connection, run);
    if (status.ok())
      return run;
    // To a project's token, a run that is gone looks like another project's.
    if (tries_left == 0 ||
        (status.error_code() != grpc::NOT_FOUND && status.error_code() != grpc::PERMISSION_DENIED))
      return exit_error(ExitCode::run_failed, llvm::toString(connection.check(status)));
    tell("The server no longer has run " + llvm::Twine(run.id()) + "; submitting it again.");
  }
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
