#include "client/sources/disk_state.h"

#include "server/compile/digest.h"
#include "server/compile/files.h"
#include "server/limits.h"

#include "llvm/Support/FileSystem.h"

#include <set>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> probes_in(llvm::StringRef text) {
  std::vector<std::string> names;
  while (!(text = text.split("__has_include").second).empty()) {
    text.consume_front("_next");
    if (llvm::StringRef name = text.ltrim(" \t(");
        name.consume_front("<") || name.consume_front("\""))
      names.push_back(name.take_front(limits::path_bytes)
                          .take_until([](char c) { return c == '>' || c == '"' || c == '\n'; })
                          .str());
  }
  return names;
}

DiskState::File examine(const std::string &path) {
  llvm::sys::fs::file_status status;
  if (std::error_code error = llvm::sys::fs::status(path, status))
    return {.error = path + ": " + error.message()};
  if (status.type() != llvm::sys::fs::file_type::regular_file && path != "/dev/null")
    return {.error = path + ": not a regular file"};
  if (llvm::Error error = limits::check(status.getSize(), limits::blob_bytes, "bytes"))
    return {.error = path + ": " + llvm::toString(std::move(error))};
  llvm::Expected<std::string> content = read_file(path);
  if (!content)
    return {.error = llvm::toString(content.takeError())};
  return {.digest = digest_of(*content), .id = status.getUniqueID(), .probes = probes_in(*content)};
}

std::string list(const std::string &directory) {
  std::set<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(directory, ignored)) {
    fs::path name = entry.path().filename();
    if (!name.native().starts_with('.') &&
        !llvm::is_contained(
            {".o", ".d", ".a", ".so", ".db", ".db-wal", ".db-shm", ".json", ".log", ".md", ".txt"},
            name.extension().native()))
      names.insert(name);
  }
  return KeyBuilder().add_all(names).finish();
}

} // namespace

template <typename Value, typename Compute>
const Value &DiskState::remember(std::map<std::string, Value> &known, const std::string &key,
                                 Compute compute) {
  std::unique_lock lock(mutex);
  if (auto entry = known.find(key); entry != known.end())
    return entry->second;
  lock.unlock();
  Value value = compute(key);
  lock.lock();
  return known.try_emplace(key, std::move(value)).first->second;
}

const DiskState::File &DiskState::file(const std::string &path) {
  return remember(files, path, examine);
}

const std::string &DiskState::listing(const std::string &directory) {
  return remember(listings, directory, list);
}

} // namespace dwarfcov
