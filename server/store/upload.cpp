#include "server/store/upload.h"

#include "server/store/blobs.h"
#include "server/store/commits.h"
#include "support/limits.h"

namespace dwarfcov {
namespace {

/// Headers come by the thousand, and a transaction for each would spend its time syncing the disk.
class UploadBatch {
public:
  explicit UploadBatch(Database &database) : database(database) {}

  void add(PackedBlob blob) {
    bytes += blob.packed.size() + sizeof(blob);
    blobs.push_back(std::move(blob));
    ++count;
    if (bytes > (8 << 20))
      flush();
  }

  void flush() {
    if (blobs.empty())
      return;
    Transaction tx = database.write();
    int64_t project_id = ensure_project(tx, project);
    for (const PackedBlob &blob : blobs)
      store_upload(tx, project_id, blob);
    tx.commit();
    blobs.clear();
    bytes = 0;
  }

  /// Returns the content of a blob that the project has uploaded.
  llvm::Expected<std::string> load(const std::string &digest) {
    flush();
    Transaction tx = database.read();
    if (llvm::Error error = require_upload(tx, project, digest))
      return error;
    return load_blob(tx, digest);
  }

  std::string project;
  size_t count = 0;

private:
  Database &database;
  std::vector<PackedBlob> blobs;
  size_t bytes = 0;
};

llvm::Error read_chunks(UploadBatch &batch, llvm::function_ref<bool(v1::BlobChunk &)> next,
                        size_t max_bytes, ProjectCheck may_upload) {
  std::string content;
  size_t bytes = 0;
  for (v1::BlobChunk chunk; next(chunk);) {
    if (batch.project.empty()) {
      if (llvm::Error error = check_name(chunk.project(), "project", /*required=*/true))
        return error;
      if (llvm::Error error = may_upload(chunk.project()))
        return error;
      batch.project = chunk.project();
    }
    if (!chunk.part_digest().empty()) {
      llvm::Expected<std::string> part = batch.load(chunk.part_digest());
      if (!part)
        return part.takeError();
      chunk.mutable_data()->insert(0, *part);
    }
    if (llvm::Error error =
            limits::check(bytes += chunk.data().size(), max_bytes, "bytes in an upload"))
      return error;
    if (llvm::Error error = limits::check(content.size() + chunk.data().size(), limits::blob_bytes,
                                          "bytes in a blob"))
      return error;
    content += chunk.data();
    if (chunk.digest().empty())
      continue;
    PackedBlob blob = pack_blob(std::exchange(content, {}));
    if (blob.digest != chunk.digest())
      return llvm::createStringError("the blob sent as " + chunk.digest().substr(0, 64) +
                                     " has the digest " + blob.digest);
    batch.add(std::move(blob));
  }
  if (!content.empty())
    return llvm::createStringError("the upload ended inside a blob; its last chunk needs a digest");
  return llvm::Error::success();
}

} // namespace

llvm::Expected<v1::FindMissingBlobsResponse>
find_missing_blobs(Transaction &tx, const v1::FindMissingBlobsRequest &request) {
  if (llvm::Error error = check_name(request.project(), "project", /*required=*/true))
    return error;
  v1::FindMissingBlobsResponse response;
  for (const std::string &digest : request.digests()) {
    if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos)
      return llvm::createStringError("'" + digest + "' is not a SHA-256 in lower-case hex");
    if (!find_upload(tx, request.project(), digest) || !is_blob_intact(tx, digest))
      response.add_digests(digest);
  }
  return response;
}

llvm::Expected<v1::UploadBlobsResponse>
receive_blobs(Database &database, llvm::function_ref<bool(v1::BlobChunk &)> next, size_t max_bytes,
              ProjectCheck may_upload) {
  UploadBatch batch(database);
  llvm::Error error = read_chunks(batch, next, max_bytes, may_upload);
  batch.flush();
  if (error)
    return error;
  v1::UploadBlobsResponse response;
  response.set_blobs(batch.count);
  return response;
}

} // namespace dwarfcov
