#include "server/worker/job_calls.h"

#include "server/compile/digest.h"
#include "server/limits.h"
#include "server/pause.h"
#include "server/rpc/chunks.h"

#include <set>

namespace dwarfcov {
namespace {

using namespace std::chrono_literals;

/// `also` is a further code that may pass.
grpc::Status persist(const JobCalls &calls, grpc::StatusCode also,
                     llvm::function_ref<grpc::Status(grpc::ClientContext &)> call) {
  while (true) {
    std::unique_ptr<grpc::ClientContext> context = calls.remote.context();
    std::stop_callback on_stop(calls.stop, [&] { context->TryCancel(); });
    grpc::Status status = call(*context);
    // A server that is shutting down cancels the calls that are left.
    bool may_pass =
        is_busy(status) ||
        llvm::is_contained({grpc::UNAVAILABLE, grpc::CANCELLED, also}, status.error_code());
    if (!may_pass || !pause_for(250ms, calls.stop))
      return status;
  }
}

} // namespace

grpc::Status JobCalls::take(v1::TakeJobResponse &response) const {
  return stub.TakeJob(remote.context(60s).get(), request, &response);
}

grpc::Status JobCalls::fetch(const v1::Plan &plan, BlobCache &cache, Files &files) const {
  std::set<std::string> missing;
  for (const v1::File &file : plan.files()) {
    files[file.digest()] = cache.find(file.digest());
    if (!files[file.digest()])
      missing.insert(file.digest());
  }

  size_t bytes = 0;
  auto fetch_some = [&](grpc::ClientContext &context) -> grpc::Status {
    v1::FetchBlobsRequest wanted;
    *wanted.mutable_job() = request.job();
    for (const std::string &digest : missing)
      if (static_cast<size_t>(wanted.digests_size()) < digests_per_call)
        wanted.add_digests(digest);
    auto reader = stub.FetchBlobs(&context, wanted);
    std::string content;
    llvm::Error error = llvm::Error::success();
    for (v1::BlobChunk chunk; !error && reader->Read(&chunk);) {
      content += chunk.data();
      if (chunk.digest().empty())
        continue;
      bytes += content.size();
      error = digest_of(content) == chunk.digest()
                  ? limits::check(bytes, limits::unit_input_bytes, "bytes of input")
                  : llvm::createStringError("the server's copy of blob " + chunk.digest() +
                                            " is damaged");
      if (!error) {
        content.shrink_to_fit();
        files[chunk.digest()] = std::make_shared<std::string>(std::exchange(content, {}));
        cache.add(chunk.digest(), files[chunk.digest()]);
        missing.erase(chunk.digest());
      }
    }
    if (!error)
      return reader->Finish();
    context.TryCancel();
    reader->Finish();
    return {grpc::INTERNAL, llvm::toString(std::move(error))};
  };
  grpc::Status status;
  while (status.ok() && !missing.empty())
    status = persist(*this, grpc::UNAVAILABLE, fetch_some);
  return status;
}

grpc::Status JobCalls::finish(const v1::JobOutput &output) const {
  std::string bytes = output.SerializeAsString();
  v1::JobResult first;
  *first.mutable_job() = request.job();
  // A disk that fails to write is INTERNAL.
  return persist(*this, grpc::INTERNAL, [&](grpc::ClientContext &context) {
    v1::JobResponse response;
    context.set_initial_metadata_corked(true);
    auto writer = stub.FinishJob(&context, &response);
    write_chunks(
        *writer, first, bytes, [](v1::JobResult &last) { last.set_last(true); },
        /*ends_stream=*/true);
    return writer->Finish();
  });
}

void JobCalls::release(const std::string &fault, bool killed) const {
  v1::JobRequest reason = request;
  reason.set_fault(fault);
  reason.set_killed(killed);
  v1::JobResponse response;
  stub.ReleaseJob(remote.context(5s).get(), reason, &response);
}

} // namespace dwarfcov
