// Finds the bits of a type that hold data. A location in pieces is whole if it covers those bits.
// It need not cover padding, so the size of the type is not enough.
//
//   struct { char tag; long value; }  ->  bits [0, 8) and [64, 128)
#pragma once

#include "metrics/dwarf/work_budget.h"
#include "metrics/model/ranges.h"

#include <unordered_map>

namespace dwarfcov {

class TypeLayouts {
public:
  explicit TypeLayouts(WorkBudget &budget) : budget(budget) {}

  /// Returns null if the debug info does not tell, as for a class that another unit defines.
  const RangeSet *data_bits(EntryRef type) {
    const Layout &layout = layout_of(type, 0);
    return layout.is_known ? &layout.data_bits : nullptr;
  }

private:
  struct Layout {
    bool is_known = false;
    uint64_t size_bits = 0;
    RangeSet data_bits;
  };

  const Layout &layout_of(EntryRef type, unsigned depth);
  Layout compute(const Entry &type, unsigned depth);
  Layout compute_array(const Entry &array, unsigned depth);
  bool add_members(const Entry &parent, unsigned depth, RangeSet &bits);
  bool add_member(const Entry &member, unsigned depth, RangeSet &bits);

  WorkBudget &budget;
  std::unordered_map<const char *, Layout> layouts;
};

} // namespace dwarfcov
