#include "client/connection/submit.h"

#include "server/rpc/chunks.h"
#include "support/console.h"
#include "support/digest.h"
#include "support/text.h"

namespace dwarfcov {
namespace {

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
    return fail(ErrorKind::run_failed, "interrupted; run " + llvm::Twine(run.id()) +
                                           " is another request's too, and is not cancelled");
  return left;
}

/// Updates `run` until it ends or the connection fails for good.
llvm::Error watch(Connection &connection, v1::Run &run, const std::stop_token &stop) {
  ProgressLine progress("Compiling");
  std::string hold_up;
  auto follow = [&](grpc::ClientContext &context) {
    auto reader = connection.stub().WatchRun(&context, request_for(run));
    for (v1::Run update; reader->Read(&update); connection.note_answer()) {
      run = update;
      if (std::exchange(hold_up, run.hold_up()) != run.hold_up() && !hold_up.empty())
        tell("Waiting: " + hold_up);
      progress.update(run.progress().finished(), run.progress().units(),
                      progress_detail(run.progress()));
    }
    return reader->Finish();
  };
  return connection.with_retries([&] { return connection.try_once(follow, stop); }, stop);
}

} // namespace

llvm::Expected<v1::Run> submit_and_watch(Connection &connection, v1::SubmitRequest request,
                                         std::vector<Upload> uploads, const std::stop_token &stop) {
  if (request.sources().ByteSizeLong() > bytes_per_call / 2) {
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

    llvm::Error error = watch(connection, run, stop);
    if (!error)
      return run;
    // To a project's token, a run that is gone looks like another project's.
    bool is_lost = has_kind(error, {ErrorKind::not_found, ErrorKind::denied});
    std::string cause = llvm::toString(std::move(error));
    if (stop.stop_requested())
      return withdraw(connection, run);
    if (!is_lost || tries_left == 0)
      return fail(ErrorKind::run_failed, cause);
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
