// Caches what is on disk, so that each path is examined once for all units. It is thread-safe.
#pragma once

#include <ctime>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace dwarfcov {

class DiskState {
public:
  /// gcc and clang differ in which files "#pragma once" takes for the same.
  explicit DiskState(bool is_for_gcc) : is_for_gcc(is_for_gcc) {
    clock_gettime(CLOCK_REALTIME_COARSE, &start);
  }

  /// When this cache was created, by the clock that dates files.
  timespec start = {};

  /// What a lookup of a path finds, with links followed.
  struct Entry {
    enum class Kind : char { missing = '-', directory = 'd', file = 'f' };
    Kind kind = Kind::missing;
    /// The device and inode, which are equal for two names of one file.
    std::string inode;
  };

  struct File {
    /// The digest is empty if the file cannot be read, and then `error` says why.
    std::string digest;
    std::string error;
    /// This is equal for two files that "#pragma once" takes for the same.
    std::string identity;
    /// See directives.h.
    bool needs_full_scan = false;
  };

  /// How the kernel gets to a directory. For "inc/link/.." that is by the link, and then up from
  /// its target.
  struct ResolvedDirectory {
    std::string real_path = "/";
    /// Each link's own place, and the real path of its target.
    std::vector<std::pair<std::string, std::string>> links;
    /// The directories that are left by "..", and so must exist.
    std::vector<std::string> passed;
  };

  /// These functions take absolute paths as the compiler spells them.
  const Entry &entry(const std::string &path);
  const File &file(const std::string &path);
  const ResolvedDirectory &resolve_directory(const std::string &directory);
  /// Nothing can appear below a missing directory before that does, so it stands for all below it.
  std::string shortest_missing_part(std::string path);

private:
  template <typename Value, typename Compute>
  const Value &memoize(std::unordered_map<std::string, Value> &known, const std::string &key,
                       Compute compute);

  bool is_for_gcc;
  std::mutex mutex;
  std::unordered_map<std::string, Entry> entries;
  std::unordered_map<std::string, File> files;
  std::unordered_map<std::string, ResolvedDirectory> directories;
};

} // namespace dwarfcov
