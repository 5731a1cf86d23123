// Sets of addresses, as ranges that are sorted, not empty, and do not touch.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <algorithm>

namespace dwarfcov {

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool operator==(const Range &) const = default;
};

using RangeSet = llvm::SmallVector<Range, 4>;
using RangeSpan = llvm::ArrayRef<Range>;

/// Turns any list of ranges into a set.
inline void normalize(RangeSet &ranges) {
  if (!std::ranges::is_sorted(ranges, {}, &Range::begin))
    std::ranges::sort(ranges, {}, &Range::begin);
  size_t kept = 0;
  for (Range range : ranges) {
    if (range.begin >= range.end)
      continue;
    if (kept && range.begin <= ranges[kept - 1].end)
      ranges[kept - 1].end = std::max(ranges[kept - 1].end, range.end);
    else
      ranges[kept++] = range;
  }
  ranges.truncate(kept);
}

/// Calls `visit` with each part of `range` that is in `set`, in order.
template <typename Visit> void for_each_overlap(RangeSpan set, Range range, Visit visit) {
  const Range *at = std::partition_point(set.begin(), set.end(),
                                         [&](Range member) { return member.end <= range.begin; });
  for (; at != set.end() && at->begin < range.end; ++at)
    visit(Range{std::max(at->begin, range.begin), std::min(at->end, range.end)});
}

inline bool contains(RangeSpan set, Range range) {
  const Range *at = std::partition_point(set.begin(), set.end(),
                                         [&](Range member) { return member.end <= range.begin; });
  return at != set.end() && at->begin <= range.begin && range.end <= at->end;
}

inline uint64_t size_bytes(RangeSpan set) {
  uint64_t size = 0;
  for (Range range : set)
    size += range.end - range.begin;
  return size;
}

} // namespace dwarfcov
