// Remembers the last few results of a costly computation whose result never changes.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Error.h"

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <set>

namespace dwarfcov {

template <typename Value> class Recent {
public:
  explicit Recent(size_t capacity) : capacity(capacity) {}

  llvm::Expected<std::shared_ptr<const Value>>
  get(const std::string &key, llvm::function_ref<llvm::Expected<Value>()> compute) {
    std::unique_lock lock(mutex);
    computed.wait(lock, [&] { return !computing.contains(key); });
    if (auto entry = std::ranges::find(entries, key, &Entry::first); entry != entries.end()) {
      entries.splice(entries.begin(), entries, entry);
      return entry->second;
    }
    // Room is made first, so that the old and the new are not in memory together.
    if (entries.size() == capacity)
      entries.pop_back();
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
    std::scoped_lock storing(mutex);
    if (entries.size() == capacity)
      entries.pop_back();
    return entries.emplace_front(key, std::make_shared<const Value>(std::move(*value))).second;
  }

private:
  using Entry = std::pair<std::string, std::shared_ptr<const Value>>;
  size_t capacity;
  std::mutex mutex;
  std::set<std::string> computing;
  std::condition_variable computed;
  /// The last one used first.
  std::list<Entry> entries;
};

} // namespace dwarfcov
