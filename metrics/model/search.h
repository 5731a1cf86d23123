// A binary search without branches. The reader looks up addresses that follow no pattern, so
// std::partition_point mispredicts every other step, and takes three times as long.
#pragma once

#include "llvm/ADT/ArrayRef.h"

namespace dwarfcov {

/// Returns how many items at the front are `is_before`. No later one may be.
template <typename Item, typename IsBefore>
[[gnu::always_inline]] inline size_t count_before(llvm::ArrayRef<Item> items, IsBefore is_before) {
  if (items.empty())
    return 0;
  const Item *first = items.data();
  for (size_t count = items.size(); count > 1; count -= count / 2)
    first = __builtin_unpredictable(is_before(first[count / 2])) ? first + count / 2 : first;
  return first - items.data() + is_before(*first);
}

} // namespace dwarfcov
