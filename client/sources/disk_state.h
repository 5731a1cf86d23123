// What is on disk, each file and directory read once however many units ask. Safe across threads.
#pragma once

#include "llvm/Support/FileSystem/UniqueID.h"

#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace dwarfcov {

class DiskState {
public:
  struct File {
    /// Empty if it cannot be read, and then `error` says why.
    std::string digest;
    std::string error;
    llvm::sys::fs::UniqueID id;
    /// The names that it asks __has_include about.
    std::vector<std::string> probes;
  };

  const File &file(const std::string &path);
  /// A digest of the names in `directory` that an #include might mean.
  const std::string &listing(const std::string &directory);

private:
  template <typename Value, typename Compute>
  const Value &remember(std::map<std::string, Value> &known, const std::string &key,
                        Compute compute);

  std::mutex mutex;
  std::map<std::string, File> files;
  std::map<std::string, std::string> listings;
};

} // namespace dwarfcov
