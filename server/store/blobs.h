// Content stored once under its digest: source files and reports.
#pragma once

#include "server/store/database.h"

namespace dwarfcov {

/// Made before a transaction starts, so that no writer waits for the compression.
struct PackedBlob {
  std::string digest;
  int64_t size = 0;
  std::string packed;
};

PackedBlob pack_blob(std::string_view content);

/// Returns its id, whether or not it was there before.
int64_t store_blob(Transaction &tx, const PackedBlob &blob);
void store_upload(Transaction &tx, int64_t project, const PackedBlob &blob);
std::optional<int64_t> find_upload(Transaction &tx, const std::string &project,
                                   const std::string &digest);

/// Fails unless what is stored has that digest.
llvm::Expected<std::string> load_blob(Transaction &tx, const std::string &digest);
bool is_blob_intact(Transaction &tx, const std::string &digest);

/// Fails unless `project` has uploaded it.
llvm::Error require_upload(Transaction &tx, const std::string &project, const std::string &digest);
/// Keeps it from expiring while a run that `tx` has started needs it.
llvm::Error renew_upload(Transaction &tx, const std::string &project, const std::string &digest);

} // namespace dwarfcov
