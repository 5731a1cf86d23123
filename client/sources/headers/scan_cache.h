// Keeps the answers of header scans in the cache directory.
//
// An answer stands while the files that were read have the same content, and every other path that
// the compiler tried leads to the same kind of thing, or still to nothing. It is thread-safe.
#pragma once

#include "client/sources/headers/header_scan.h"

namespace dwarfcov {

/// The files that one scan has read.
struct ScannedFiles {
  const Scan *scan;
  std::vector<std::string> files;
};

class ScanCache {
public:
  explicit ScanCache(DiskState &disk) : disk(disk) {}

  std::optional<std::vector<std::string>> find(const Scan &scan);
  /// Stores the answers of one process, with the other paths that it tried for any of them.
  void add(llvm::ArrayRef<ScannedFiles> answers, const std::vector<std::string> &lookups);

private:
  std::string state_of_lookups(llvm::ArrayRef<std::string> lookups);
  std::string state_of_stored_lookups(const std::string &name);
  std::string fingerprint(llvm::ArrayRef<std::string> files, const std::string &lookups_state);

  DiskState &disk;
  std::mutex mutex;
  std::unordered_map<std::string, std::string> stored_lookups_states;
};

} // namespace dwarfcov
