// Receives the content that a client sends ahead of a submission.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

llvm::Expected<v1::FindMissingBlobsResponse>
find_missing_blobs(Transaction &tx, const v1::FindMissingBlobsRequest &request);

using ProjectCheck = llvm::function_ref<llvm::Error(const std::string &project)>;

/// Reads chunks until `next` returns false. A blob is stored only whole and under its true digest.
/// If the stream breaks off or has an error, the blobs before that are kept.
llvm::Expected<v1::UploadBlobsResponse>
receive_blobs(Database &database, llvm::function_ref<bool(v1::BlobChunk &)> next, size_t max_bytes,
              ProjectCheck may_upload);

} // namespace dwarfcov
