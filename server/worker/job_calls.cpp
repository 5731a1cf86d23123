#include "server/worker/job_calls.h"

#include "server/rpc/chunks.h"
#include "support/digest.h"
#include "support/limits.h"
#include "support/retry.h"

#include <set>

namespace dwarfcov {
namespace {

using namespace std::chrono_literals;

/// Repeats a call while the server is down or busy, or fails with the kind `also`.
llvm::Error call_with_retries(const JobCalls &calls, ErrorKind also, Remote::Call make_call) {
  return retry([&] { return calls.remote.call(make_call, calls.stop); },
               [&](const Failure &failure) {
                 return llvm::is_contained({ErrorKind::busy, ErrorKind::unavailable, also},
                                           failure.kind)
                            ? RetryDelay(250ms)
                            : std::nullopt;
               },
               calls.stop);
}

} // namespace

llvm::Error JobCalls::take(v1::TakeJobResponse &response) const {
  return remote.call(
      [&](grpc::ClientContext &context) { return stub.TakeJob(&context, request, &response); }, {},
      60s);
}

llvm::Error JobCalls::fetch(const v1::Plan &plan, BlobCache &cache, Files &files) const {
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
        cache.add(chunk.digest(), files[chunk.digest()], cost_in_cache(*files[chunk.digest()]));
        missing.erase(chunk.digest());
      }
    }
    if (!error)
      return reader->Finish();
    context.TryCancel();
    reader->Finish();
    return {grpc::INTERNAL, llvm::toString(std::move(error))};
  };
  while (!missing.empty())
    if (llvm::Error error = call_with_retries(*this, ErrorKind::unavailable, fetch_some))
      return error;
  return llvm::Error::success();
}

llvm::Error JobCalls::finish(const v1::JobOutput &output) const {
  std::string bytes = output.SerializeAsString();
  v1::JobResult first;
  *first.mutable_job() = request.job();
  // A disk that fails to write gives an internal error.
  return call_with_retries(*this, ErrorKind::internal, [&](grpc::ClientContext &context) {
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
  llvm::consumeError(remote.call(
      [&](grpc::ClientContext &context) { return stub.ReleaseJob(&context, reason, &response); },
      {}, 5s));
}

} // namespace dwarfcov
