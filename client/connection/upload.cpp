#include "client/connection/upload.h"

#include "server/rpc/chunks.h"
#include "support/console.h"
#include "support/digest.h"
#include "support/files.h"

#include <set>

namespace dwarfcov {
namespace {

/// Asks which of `uploads` the project lacks.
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
    v1::FindMissingBlobsResponse response;
    if (llvm::Error error = connection.try_once([&](grpc::ClientContext &context) {
          return connection.stub().FindMissingBlobs(&context, request, &response);
        }))
      return error;
    digests.insert(response.digests().begin(), response.digests().end());
  }
  std::vector<const Upload *> missing;
  for (const Upload &upload : uploads)
    if (digests.erase(upload.digest))
      missing.push_back(&upload);
  return missing;
}

/// Gathers blobs into calls that a proxy lets through. A larger blob goes as several small ones,
/// which the server then joins.
class BlobSender {
public:
  BlobSender(Connection &connection, const std::string &project)
      : connection(connection), project(project) {}

  llvm::Error add(llvm::StringRef content, const std::string &digest) {
    bool is_too_large = connection.has_server() && content.size() > bytes_per_call;
    size_t step = is_too_large ? bytes_per_call : chunk_bytes;
    std::vector<v1::BlobChunk> chunks;
    do {
      llvm::StringRef part = content.take_front(step);
      content = content.drop_front(part.size());
      v1::BlobChunk &chunk = chunks.emplace_back();
      if (!is_too_large) {
        chunk.set_data(part.str());
        continue;
      }
      chunk.set_part_digest(digest_of(part));
      if (llvm::Error error = add(part, chunk.part_digest()))
        return error;
    } while (!content.empty());
    chunks.back().set_digest(digest);

    size_t bytes = 0;
    for (const v1::BlobChunk &chunk : chunks)
      bytes += chunk.ByteSizeLong() + frame_bytes;
    if (pending_bytes + bytes > (connection.has_server() ? bytes_per_call : local_bytes_per_call))
      if (llvm::Error error = flush())
        return error;
    pending_bytes += bytes;
    std::ranges::move(chunks, std::back_inserter(pending));
    return llvm::Error::success();
  }

  llvm::Error flush() {
    if (pending.empty())
      return llvm::Error::success();
    pending.front().set_project(project);
    pending_bytes = 0;
    return connection.try_once([&,
                                chunks = std::exchange(pending, {})](grpc::ClientContext &context) {
      v1::UploadBlobsResponse response;
      auto writer = connection.stub().UploadBlobs(&context, &response);
      if (llvm::all_of(chunks, [&](const v1::BlobChunk &chunk) { return writer->Write(chunk); }))
        writer->WritesDone();
      return writer->Finish();
    });
  }

private:
  static constexpr size_t frame_bytes = 5;
  static constexpr size_t local_bytes_per_call = size_t{16} << 20;

  Connection &connection;
  const std::string &project;
  std::vector<v1::BlobChunk> pending;
  size_t pending_bytes = 0;
};

llvm::Error send_blobs(Connection &connection, const std::string &project,
                       const std::vector<const Upload *> &uploads) {
  ProgressLine progress("Uploading");
  BlobSender sender(connection, project);
  for (size_t done = 0; const Upload *upload : uploads) {
    std::string from_file;
    if (!upload->path.empty()) {
      if (llvm::Error error = read_file(upload->path).moveInto(from_file))
        return error;
      if (digest_of(from_file) != upload->digest)
        return llvm::createStringError(upload->path + " changed while it was being submitted");
    }
    if (llvm::Error error =
            sender.add(upload->path.empty() ? upload->content : from_file, upload->digest))
      return error;
    progress.update(++done, uploads.size(), " files");
  }
  return sender.flush();
}

} // namespace

llvm::Error upload_missing(Connection &connection, const std::string &project,
                           const std::vector<Upload> &uploads) {
  size_t left = SIZE_MAX;
  return connection.with_retries([&] {
    llvm::Expected<std::vector<const Upload *>> missing =
        find_missing(connection, project, uploads);
    if (!missing || missing->empty())
      return missing.takeError();
    if (std::exchange(left, missing->size()) > missing->size())
      connection.note_answer();
    return send_blobs(connection, project, *missing);
  });
}

} // namespace dwarfcov
