// Pairs up the items of two lists in rounds, from the strictest key to the loosest.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

#include <vector>

namespace dwarfcov {

template <typename Item> struct Pairing {
  Pairing(llvm::ArrayRef<Item> base_items, llvm::ArrayRef<Item> head_items) {
    llvm::append_range(base, llvm::make_pointer_range(base_items));
    llvm::append_range(head, llvm::make_pointer_range(head_items));
  }

  /// Pairs the items left whose `key_of(item, is_head)` is equal. Several with one key are paired
  /// in the order of their lists.
  template <typename KeyOf> void pair_by(KeyOf key_of) {
    if (base.empty() || head.empty())
      return;
    auto keyed = [&](std::vector<const Item *> &items, bool is_head) {
      std::vector<std::pair<decltype(key_of(*items[0], is_head)), const Item *>> sorted;
      sorted.reserve(items.size());
      for (const Item *item : items)
        sorted.emplace_back(key_of(*item, is_head), item);
      llvm::sort(sorted);
      items.clear();
      return sorted;
    };
    auto left = keyed(base, false), right = keyed(head, true);
    size_t l = 0, r = 0;
    while (l < left.size() || r < right.size()) {
      if (r == right.size() || (l < left.size() && left[l].first < right[r].first))
        base.push_back(left[l++].second);
      else if (l == left.size() || right[r].first < left[l].first)
        head.push_back(right[r++].second);
      else
        pairs.emplace_back(left[l++].second, right[r++].second);
    }
  }

  /// The items that have no partner yet.
  std::vector<const Item *> base, head;
  std::vector<std::pair<const Item *, const Item *>> pairs;
};

} // namespace dwarfcov
