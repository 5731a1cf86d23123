// Appends to a vector in the reader's inner loops. push_back takes its item by reference, so that
// is first written to the stack field by field, and then copied in wider pieces. A processor
// cannot forward such stores, and stalls for a dozen cycles.
#pragma once

#include <vector>

namespace dwarfcov {

template <typename Item>
[[gnu::always_inline]] inline void append(std::vector<Item> &list,
                                          std::type_identity_t<Item> item) {
  list.emplace_back() = item;
}

} // namespace dwarfcov
