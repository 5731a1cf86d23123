#include "metrics/dwarf/address_lists.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// gcc's -gvariable-location-views=incompat5 puts a pair of views before an entry.
constexpr uint8_t gnu_view_pair = 9;

/// Finds a list of DWARF 5, which may be given by its index in a table of offsets.
[[gnu::always_inline]] inline Cursor find_list(const Unit &unit, const AttributeValue &value,
                                               Section section, uint64_t base) {
  if (value.form != DW_FORM_rnglistx && value.form != DW_FORM_loclistx)
    return unit.cursor_in(section, value.number);
  Cursor slot = unit.cursor_in(section, base + value.number * unit.offset_size());
  return unit.cursor_in(section, base + slot.fixed(unit.offset_size()));
}

/// Reads the pairs of addresses that DWARF 2 to 4 have in both kinds of list.
template <typename Visit>
[[gnu::always_inline]] inline void read_pairs(const Unit &unit, Cursor &cursor, Visit visit) {
  unsigned size = unit.format.AddrSize;
  uint64_t base = unit.base_address, selects_base = llvm::maxUIntN(size * 8);
  while (true) {
    uint64_t begin = cursor.fixed(size), end = cursor.fixed(size);
    if (begin == 0 && end == 0)
      return;
    if (begin == selects_base)
      base = end;
    else
      visit(Range{base + begin, base + end});
  }
}

/// Reads DWARF 5's entries. A range list has the same kinds as a location list but for the default
/// location, so its later kinds are numbered one lower.
template <bool has_locations, typename Visit>
[[gnu::always_inline]] inline void read_entries(const Unit &unit, Cursor &cursor, Visit visit) {
  unsigned size = unit.format.AddrSize;
  uint64_t base = unit.base_address;
  while (unsigned kind = cursor.byte()) {
    if (!has_locations && kind >= DW_LLE_default_location)
      ++kind;
    Range range;
    switch (kind) {
    case DW_LLE_offset_pair:
      range.begin = base + cursor.uleb();
      range.end = base + cursor.uleb();
      break;
    case DW_LLE_base_addressx:
      base = unit.indexed_address(cursor.uleb());
      continue;
    case DW_LLE_base_address:
      base = cursor.fixed(size);
      continue;
    case DW_LLE_startx_endx:
      range.begin = unit.indexed_address(cursor.uleb());
      range.end = unit.indexed_address(cursor.uleb());
      break;
    case DW_LLE_startx_length:
      range.begin = unit.indexed_address(cursor.uleb());
      range.end = range.begin + (unit.format.Version < 5 ? cursor.fixed(4) : cursor.uleb());
      break;
    case DW_LLE_default_location:
      range = everywhere;
      break;
    case DW_LLE_start_end:
      range.begin = cursor.fixed(size);
      range.end = cursor.fixed(size);
      break;
    case DW_LLE_start_length:
      range.begin = cursor.fixed(size);
      range.end = range.begin + cursor.uleb();
      break;
    default:
      if (!has_locations || kind != gnu_view_pair)
        throw_corrupt("a list has an unknown kind of entry");
      cursor.uleb();
      cursor.uleb();
      continue;
    }
    visit(range);
  }
}

} // namespace

void read_ranges(const Entry &entry, RangeSet &ranges) {
  const Unit &unit = entry.unit();
  ranges.clear();
  if (entry.has(DW_AT_low_pc) && entry.has(DW_AT_high_pc)) {
    uint64_t low = unit.address(entry[DW_AT_low_pc]);
    AttributeValue high = entry[DW_AT_high_pc];
    ranges.push_back({low, high.is_constant() ? low + high.number : unit.address(high)});
  } else if (entry.has(DW_AT_ranges)) {
    auto add = [&](Range range) { ranges.push_back(range); };
    AttributeValue value = entry[DW_AT_ranges];
    if (unit.format.Version == 5) {
      Cursor cursor = find_list(unit, value, Section::rnglists, unit.rnglists_base);
      read_entries<false>(unit, cursor, add);
    } else {
      Cursor cursor = unit.cursor_in(Section::ranges,
                                     value.number + (unit.is_split ? unit.gnu_ranges_base : 0));
      read_pairs(unit, cursor, add);
    }
  }
}

void read_locations(const Unit &unit, const AttributeValue &value,
                    llvm::SmallVectorImpl<ListedLocation> &locations) {
  locations.clear();
  if (value.is_block())
    return locations.push_back({everywhere, value.block()});
  bool is_dwarf5 = unit.format.Version == 5;
  Cursor cursor =
      find_list(unit, value, is_dwarf5 ? Section::loclists : Section::loc, unit.loclists_base);
  auto add = [&](Range range) __attribute__((always_inline)) {
    locations.push_back({range, cursor.bytes(is_dwarf5 ? cursor.uleb() : cursor.fixed(2))});
  };
  if (is_dwarf5 || unit.is_split)
    read_entries<true>(unit, cursor, add);
  else
    read_pairs(unit, cursor, add);
}

} // namespace dwarfcov
