// headers/KEY has a fingerprint, a name in lookups/, and the files. lookups/NAME has the other
// paths, once for all the scans of a process. A NUL character stands between each two strings. A
// file that is torn, or was since written for other scans, fails to match the fingerprint.
#include "client/sources/headers/scan_cache.h"

#include "support/digest.h"
#include "support/files.h"
#include "support/user_directories.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Path.h"

#include <set>
#include <sys/stat.h>

namespace dwarfcov {
namespace {

std::string key_of(const Scan &scan) {
  std::error_code ignored;
  auto compiler_time = std::filesystem::last_write_time(scan.command[0], ignored);
  return KeyBuilder()
      .add_all(scan.command)
      .add(scan.directory)
      .add(std::to_string(compiler_time.time_since_epoch().count()))
      .finish();
}

std::vector<std::string> read_list(const std::string &name) {
  std::string text =
      llvm::expectedToOptional(read_file(cache_directory() + "/" + name)).value_or("");
  auto parts = llvm::split(text, '\0');
  return {parts.begin(), parts.end()};
}

void write_list(const std::string &name, llvm::ArrayRef<std::string> list) {
  // Without a cache we are only slower.
  llvm::consumeError(
      write_file(cache_directory() + "/" + name, llvm::join(list, llvm::StringRef("", 1))));
}

bool has_changed_since(const std::string &path, const timespec &start) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >=
             std::pair(start.tv_sec, start.tv_nsec);
}

} // namespace

std::string ScanCache::state_of_lookups(llvm::ArrayRef<std::string> lookups) {
  KeyBuilder key;
  for (const std::string &path : lookups)
    key.add(path + static_cast<char>(disk.entry(path).kind));
  return key.finish();
}

std::string ScanCache::state_of_stored_lookups(const std::string &name) {
  std::scoped_lock lock(mutex);
  auto [state, is_new] = stored_lookups_states.try_emplace(name);
  if (is_new)
    state->second = state_of_lookups(read_list("lookups/" + name));
  return state->second;
}

/// Returns a digest of everything on disk that decides an answer.
std::string ScanCache::fingerprint(llvm::ArrayRef<std::string> files,
                                   const std::string &lookups_state) {
  KeyBuilder key;
  llvm::StringMap<size_t> identities;
  for (const std::string &path : files) {
    const DiskState::File &file = disk.file(path);
    key.add(path)
        .add(file.digest)
        .add(disk.resolve_directory(llvm::sys::path::parent_path(path).str()).real_path);
    key.add(std::to_string(identities.try_emplace(file.identity, identities.size()).first->second));
  }
  return key.add(lookups_state).finish();
}

std::optional<std::vector<std::string>> ScanCache::find(const Scan &scan) {
  std::vector<std::string> entry = read_list("headers/" + key_of(scan));
  if (entry.size() < 3 || !llvm::all_of(entry[1], llvm::isAlnum))
    return std::nullopt;
  llvm::ArrayRef<std::string> files = llvm::ArrayRef(entry).drop_front(2);
  if (entry[0] != fingerprint(files, state_of_stored_lookups(entry[1])))
    return std::nullopt;
  return files.vec();
}

void ScanCache::add(llvm::ArrayRef<ScannedFiles> answers, const std::vector<std::string> &lookups) {
  if (answers.empty() || lookups.empty())
    return;
  // Names come back, so that the folder does not grow with each commit. Yet when a few units of a
  // batch are scanned again, the others keep their lookups.
  std::string name = key_of(*answers.front().scan) +
                     (answers.size() == 1 ? "" : std::to_string(answers.size()) + "s");
  std::string lookups_state = state_of_lookups(lookups);
  std::vector<std::vector<std::string>> entries;
  std::set<std::string> paths(lookups.begin(), lookups.end());
  for (const ScannedFiles &answer : answers) {
    entries.push_back({fingerprint(answer.files, lookups_state), name});
    llvm::append_range(entries.back(), answer.files);
    paths.insert(answer.files.begin(), answer.files.end());
  }
  // Such a file may have changed while the compiler or we were reading it.
  if (llvm::any_of(paths, [&](auto &path) { return has_changed_since(path, disk.start); }))
    return;
  write_list("lookups/" + name, lookups);
  for (const auto &[answer, entry] : llvm::zip(answers, entries))
    write_list("headers/" + key_of(*answer.scan), entry);
}

} // namespace dwarfcov
