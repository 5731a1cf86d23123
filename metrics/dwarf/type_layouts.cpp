#include "metrics/dwarf/type_layouts.h"

#include "metrics/dwarf/operation.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

constexpr unsigned max_type_nesting = 200;
/// A longer array is taken to have no padding. No compiler splits one into pieces.
constexpr uint64_t max_padded_elements = 256;

std::optional<uint64_t> constant(const Entry &entry, Slot slot) {
  if (!entry.has(slot) || !entry[slot].is_constant())
    return std::nullopt;
  return entry[slot].number;
}

std::optional<uint64_t> byte_offset_of(const Entry &member) {
  if (!member.has(DW_AT_data_member_location))
    return 0;
  AttributeValue location = member[DW_AT_data_member_location];
  if (!location.is_block())
    return constant(member, DW_AT_data_member_location);
  // DWARF 2 writes a constant offset as an addition. Any other expression finds a virtual base.
  Cursor cursor(location.block(), 0, true);
  Operation first = cursor.at_end() ? Operation() : read_operation(cursor, member.unit().format);
  return first.code == DW_OP_plus_uconst ? std::optional(first.operands[0]) : std::nullopt;
}

/// Calls `visit` for each child, until it returns false.
template <typename Visit> bool all_children(const Entry &parent, WorkBudget &budget, Visit visit) {
  if (!parent.has_children())
    return true;
  const Unit &unit = parent.unit();
  Cursor cursor = parent.children();
  while (const Abbreviation *abbreviation = unit.next(cursor)) {
    Cursor attributes = cursor;
    unit.skip_tree(cursor, *abbreviation);
    budget.spend(1 + (cursor.position() - attributes.position()) / 256);
    if (abbreviation->tag != DW_TAG_subprogram && !visit(Entry(unit, attributes, *abbreviation)))
      return false;
  }
  return true;
}

} // namespace

const TypeLayouts::Layout &TypeLayouts::layout_of(EntryRef type, unsigned depth) {
  // A type that contains itself finds its own entry here, still unknown.
  auto [entry, is_new] = layouts.try_emplace(type.at);
  Layout &layout = entry->second;
  if (is_new && type && depth < max_type_nesting)
    layout = compute(Entry(type), depth + 1);
  return layout;
}

TypeLayouts::Layout TypeLayouts::compute(const Entry &type, unsigned depth) {
  if (type.has(DW_AT_signature))
    return layout_of(type.reference(DW_AT_signature), depth);
  if (type.number(DW_AT_declaration))
    return {};
  std::optional<uint64_t> bytes = constant(type, DW_AT_byte_size);
  switch (type.tag()) {
  case DW_TAG_structure_type:
  case DW_TAG_class_type:
  case DW_TAG_union_type: {
    Layout layout = {.size_bits = bytes.value_or(0) * 8};
    layout.is_known = add_members(type, depth, layout.data_bits);
    normalize(layout.data_bits);
    return layout;
  }
  case DW_TAG_array_type:
    return compute_array(type, depth);
  case DW_TAG_pointer_type:
  case DW_TAG_reference_type:
  case DW_TAG_rvalue_reference_type:
  case DW_TAG_ptr_to_member_type:
    bytes = bytes.value_or(type.unit().format.AddrSize);
    break;
  default:
    break;
  }
  if (!bytes)
    return layout_of(type.reference(DW_AT_type), depth);
  uint64_t bits = *bytes * 8;
  if (bits == 0)
    return {.is_known = true};
  // LLVM describes only the one bit of a boolean, and only the 80 of x87's long double.
  uint64_t encoding = type.number(DW_AT_encoding);
  uint64_t data_bits = encoding == DW_ATE_boolean              ? 1
                       : encoding == DW_ATE_float && bits > 80 ? 80
                                                               : bits;
  return {true, bits, {{0, data_bits}}};
}

TypeLayouts::Layout TypeLayouts::compute_array(const Entry &array, unsigned depth) {
  uint64_t count = 1;
  bool is_bounded = all_children(array, budget, [&](const Entry &dimension) {
    std::optional<uint64_t> length = constant(dimension, DW_AT_count);
    if (std::optional<uint64_t> upper = constant(dimension, DW_AT_upper_bound))
      length = *upper + 1 - constant(dimension, DW_AT_lower_bound).value_or(0);
    count = llvm::SaturatingMultiply(count, length.value_or(0));
    return length.has_value();
  });
  const Layout &element = layout_of(array.reference(DW_AT_type), depth);
  if (!element.is_known || !is_bounded)
    return {};
  Layout layout = {.is_known = true, .size_bits = count * element.size_bits};
  if (count > max_padded_elements) {
    layout.data_bits = {{0, layout.size_bits}};
  } else {
    budget.spend(count * element.data_bits.size());
    for (uint64_t index = 0, start = 0; index < count; ++index, start += element.size_bits)
      for (Range bits : element.data_bits)
        layout.data_bits.push_back({start + bits.begin, start + bits.end});
  }
  normalize(layout.data_bits);
  return layout;
}

bool TypeLayouts::add_members(const Entry &parent, unsigned depth, RangeSet &bits) {
  return all_children(parent, budget, [&](const Entry &child) {
    // Which variant of a Rust enum holds is known only at run time, so only its tag is certain.
    if (child.tag() == DW_TAG_variant_part)
      return depth < max_type_nesting && add_members(child, depth + 1, bits);
    bool is_data = child.tag() == DW_TAG_inheritance ||
                   (child.tag() == DW_TAG_member && !child.has(DW_AT_declaration));
    return !is_data || add_member(child, depth, bits);
  });
}

bool TypeLayouts::add_member(const Entry &member, unsigned depth, RangeSet &bits) {
  std::optional<uint64_t> byte_offset = byte_offset_of(member);
  if (!byte_offset)
    return false;
  uint64_t start = *byte_offset * 8 + member.number(DW_AT_data_bit_offset);
  const Layout &layout = layout_of(member.reference(DW_AT_type), depth);
  if (std::optional<uint64_t> width = constant(member, DW_AT_bit_size)) {
    // Before DWARF 4, a bit field is placed from the most significant bit of its word.
    if (std::optional<uint64_t> from_top = constant(member, DW_AT_bit_offset)) {
      uint64_t word =
          member.has(DW_AT_byte_size) ? member.number(DW_AT_byte_size) * 8 : layout.size_bits;
      start += member.unit().little_endian ? word - *from_top - *width : *from_top;
    }
    bits.push_back({start, start + *width});
    return true;
  }
  budget.spend(layout.data_bits.size());
  for (Range range : layout.data_bits)
    bits.push_back({start + range.begin, start + range.end});
  return layout.is_known;
}

} // namespace dwarfcov
