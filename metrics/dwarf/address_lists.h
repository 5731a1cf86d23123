// Reads range and location lists, in the encodings of DWARF 2 to 5 and of GNU's split DWARF 4.
#pragma once

#include "metrics/dwarf/unit.h"
#include "metrics/model/ranges.h"

namespace dwarfcov {

/// Replaces `ranges` with those of `entry`, as they are listed: in any order, and maybe empty.
void read_ranges(const Entry &entry, RangeSet &ranges);

struct ListedLocation {
  Range range;
  llvm::StringRef expression;
};

/// The range of a location that holds wherever no other does.
constexpr Range everywhere = {0, UINT64_MAX};

/// Replaces `locations` with those of a DW_AT_location, be it one expression or a list.
void read_locations(const Unit &unit, const AttributeValue &value,
                    llvm::SmallVectorImpl<ListedLocation> &locations);

} // namespace dwarfcov
