// Keeps values by key up to a total cost, and drops the least recently used. Safe across threads.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Error.h"

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

namespace dwarfcov {

template <typename Value> class LruCache {
public:
  /// A value outlives its place in the cache for as long as somebody holds it.
  using Pointer = std::shared_ptr<const Value>;

  explicit LruCache(size_t capacity) : capacity(capacity) {}

  /// Returns null if the cache has no value for `key`.
  Pointer find(const std::string &key) {
    std::scoped_lock lock(mutex);
    return use(key);
  }

  void add(const std::string &key, Pointer value, size_t cost) {
    std::scoped_lock lock(mutex);
    if (places.contains(key) || cost > capacity)
      return;
    make_room(cost);
    places[key] = entries.insert(entries.begin(), {key, std::move(value), cost});
    used += cost;
  }

  /// Finds the value, or else computes it and adds it at a cost of 1. Threads that ask for the
  /// same key meanwhile wait for that result.
  llvm::Expected<Pointer> get(const std::string &key,
                              llvm::function_ref<llvm::Expected<Value>()> compute) {
    std::unique_lock lock(mutex);
    computed.wait(lock, [&] { return !computing.contains(key); });
    if (Pointer known = use(key))
      return known;
    make_room(1); // Now, so that the old value and the new one are not in memory together.
    computing.insert(key);
    lock.unlock();
    llvm::scope_exit announce([&] {
      std::scoped_lock ending(mutex);
      computing.erase(key);
      computed.notify_all();
    });
    llvm::Expected<Value> value = compute();
    if (!value)
      return value.takeError();
    Pointer result = std::make_shared<const Value>(std::move(*value));
    add(key, result, 1);
    return result;
  }

private:
  struct Entry {
    std::string key;
    Pointer value;
    size_t cost;
  };

  Pointer use(const std::string &key) {
    auto found = places.find(key);
    if (found == places.end())
      return nullptr;
    entries.splice(entries.begin(), entries, found->second);
    return found->second->value;
  }

  void make_room(size_t cost) {
    for (; used + cost > capacity; entries.pop_back()) {
      used -= entries.back().cost;
      places.erase(entries.back().key);
    }
  }

  size_t capacity;
  std::mutex mutex;
  size_t used = 0;
  /// The most recently used entry comes first.
  std::list<Entry> entries;
  std::unordered_map<std::string, typename std::list<Entry>::iterator> places;
  std::set<std::string> computing;
  std::condition_variable computed;
};

} // namespace dwarfcov
