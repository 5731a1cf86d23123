#include "client/sources/headers/disk_state.h"

#include "client/sources/headers/directives.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/limits.h"

#include "llvm/Support/Path.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

std::string inode_of(const struct stat &status) {
  return std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino);
}

DiskState::File examine(const std::string &path, bool is_for_gcc) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    return {.error = path + ": " + llvm::errnoAsErrorCode().message()};
  // A source could otherwise have us upload /proc/self/environ, with the token in it.
  if (struct statfs system{};
      (!S_ISREG(status.st_mode) && path != "/dev/null") ||
      (statfs(path.c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC))
    return {.error = path + ": not a regular file"};
  if (llvm::Error error = limits::check(status.st_size, limits::blob_bytes, "bytes"))
    return {.error = path + ": " + llvm::toString(std::move(error))};
  llvm::Expected<std::string> content = read_file(path);
  if (!content)
    return {.error = llvm::toString(content.takeError())};
  DiskState::File file{.digest = digest_of(*content),
                       .identity = inode_of(status),
                       .needs_full_scan = needs_full_scan(*content)};
  // gcc takes a copy for the same file if it has the same date.
  if (is_for_gcc && content->find("once") != std::string::npos)
    file.identity = file.digest + std::to_string(status.st_mtime);
  return file;
}

} // namespace

template <typename Value, typename Compute>
const Value &DiskState::memoize(std::unordered_map<std::string, Value> &known,
                                const std::string &key, Compute compute) {
  std::unique_lock lock(mutex);
  if (auto entry = known.find(key); entry != known.end())
    return entry->second;
  lock.unlock();
  Value value = compute();
  lock.lock();
  return known.try_emplace(key, std::move(value)).first->second;
}

const DiskState::Entry &DiskState::entry(const std::string &path) {
  return memoize(entries, path, [&] {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
      return Entry();
    return Entry{S_ISDIR(status.st_mode) ? Entry::Kind::directory : Entry::Kind::file,
                 inode_of(status)};
  });
}

std::string DiskState::shortest_missing_part(std::string path) {
  for (std::string parent; !(parent = llvm::sys::path::parent_path(path).str()).empty() &&
                           entry(parent).kind == Entry::Kind::missing;)
    path = parent;
  return path;
}

const DiskState::File &DiskState::file(const std::string &path) {
  return memoize(files, path, [&] { return examine(path, is_for_gcc); });
}

const DiskState::ResolvedDirectory &DiskState::resolve_directory(const std::string &directory) {
  return memoize(directories, directory, [&] {
    fs::path spelled = directory;
    if (!spelled.has_relative_path())
      return ResolvedDirectory();
    ResolvedDirectory result = resolve_directory(spelled.parent_path());
    if (spelled.filename() == "..")
      result.passed.push_back(result.real_path);
    result.real_path = absolute_from(result.real_path, spelled.filename());
    if (std::error_code ignored; fs::is_symlink(result.real_path, ignored)) {
      result.links.emplace_back(result.real_path, real_directory("/", result.real_path));
      result.real_path = result.links.back().second;
    }
    return result;
  });
}

} // namespace dwarfcov
