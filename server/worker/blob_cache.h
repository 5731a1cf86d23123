// The files that a worker has fetched, by digest. Past its size, the least recently used go.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace dwarfcov {

class BlobCache {
public:
  /// It outlives its place in the cache for as long as a job holds it.
  using Content = std::shared_ptr<const std::string>;

  explicit BlobCache(size_t max_bytes) : max_bytes(max_bytes) {}

  /// Null if it is not there.
  Content find(const std::string &digest) {
    std::scoped_lock lock(mutex);
    auto found = places.find(digest);
    if (found == places.end())
      return nullptr;
    entries.splice(entries.begin(), entries, found->second);
    return found->second->second;
  }

  void add(const std::string &digest, const Content &content) {
    std::scoped_lock lock(mutex);
    if (places.contains(digest) || cost_of(content) > max_bytes)
      return;
    places[digest] = entries.emplace(entries.begin(), digest, content);
    for (bytes += cost_of(content); bytes > max_bytes; entries.pop_back()) {
      bytes -= cost_of(entries.back().second);
      places.erase(entries.back().first);
    }
  }

private:
  /// With the digests and nodes that it takes to keep it.
  static size_t cost_of(const Content &content) { return content->size() + 400; }

  using Entries = std::list<std::pair<std::string, Content>>;
  size_t max_bytes;
  std::mutex mutex;
  size_t bytes = 0;
  Entries entries;
  std::unordered_map<std::string, Entries::iterator> places;
};

} // namespace dwarfcov
