// Stores content once under its digest: source files and reports.
#pragma once

#include "server/store/database.h"

namespace dwarfcov {

/// Compressed content. It is made before a transaction starts, so that no writer waits for that.
struct PackedBlob {
  std::string digest;
  int64_t size = 0;
  std::string packed;
};

PackedBlob pack_blob(std::string_view content);

/// Returns the blob's id, whether or not it was stored before.
int64_t store_blob(Transaction &tx, const PackedBlob &blob);
void store_upload(Transaction &tx, int64_t project, const PackedBlob &blob);
std::optional<int64_t> find_upload(Transaction &tx, const std::string &project,
                                   const std::string &digest);

/// Fails unless the stored content matches the digest.
llvm::Expected<std::string> load_blob(Transaction &tx, const std::string &digest);
bool is_blob_intact(Transaction &tx, const std::string &digest);

/// Fails unless `project` has uploaded the blob.
llvm::Error require_upload(Transaction &tx, const std::string &project, const std::string &digest);
/// Keeps an upload from expiring while a run that `tx` has started needs it.
llvm::Error renew_upload(Transaction &tx, const std::string &project, const std::string &digest);

} // namespace dwarfcov
