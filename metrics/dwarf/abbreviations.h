// Compiles each DWARF abbreviation into the steps that decode its entries. Unused attributes of
// fixed size merge into one step, so most entries can be skipped by one addition.
#pragma once

#include "metrics/object/cursor.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/Allocator.h"

#include <array>

namespace dwarfcov {

/// The attributes that the reader uses. It skips all others.
constexpr auto used_attributes = [] {
  using namespace llvm::dwarf;
  return std::array{
      // Declarations
      DW_AT_name, DW_AT_linkage_name, DW_AT_abstract_origin, DW_AT_specification, DW_AT_decl_file,
      DW_AT_decl_line, DW_AT_declaration, DW_AT_external, DW_AT_inline, DW_AT_artificial,
      DW_AT_calling_convention, DW_AT_prototyped, DW_AT_sibling,
      // Locations and scopes
      DW_AT_location, DW_AT_const_value, DW_AT_frame_base, DW_AT_low_pc, DW_AT_high_pc,
      DW_AT_ranges,
      // Calls
      DW_AT_call_return_pc, DW_AT_call_origin, DW_AT_call_value, DW_AT_call_target_clobbered,
      DW_AT_call_data_value, DW_AT_call_tail_call, DW_AT_call_file, DW_AT_call_line,
      // Types
      DW_AT_type, DW_AT_byte_size, DW_AT_bit_size, DW_AT_bit_offset, DW_AT_data_bit_offset,
      DW_AT_data_member_location, DW_AT_count, DW_AT_lower_bound, DW_AT_upper_bound, DW_AT_encoding,
      DW_AT_signature,
      // Units
      DW_AT_stmt_list, DW_AT_comp_dir, DW_AT_producer, DW_AT_dwo_name, DW_AT_GNU_dwo_id,
      DW_AT_addr_base, DW_AT_str_offsets_base, DW_AT_rnglists_base, DW_AT_loclists_base,
      DW_AT_GNU_ranges_base};
}();
constexpr uint8_t unused_slot = used_attributes.size();
static_assert(unused_slot < 64, "Abbreviation::slots has one bit for each slot");

/// The place of an attribute in `used_attributes`, found at compile time. So
/// `entry.has(DW_AT_name)` tests one bit, and does not compile for an attribute that is missing
/// from that list.
struct Slot {
  consteval Slot(llvm::dwarf::Attribute attribute) {
    while (used_attributes[index] != attribute)
      ++index;
  }

  uint8_t index = 0;
};

struct AttributeStep {
  static constexpr uint8_t variable_size = 0xff;

  llvm::dwarf::Form form;
  uint8_t slot;
  uint8_t size;
  /// This is the value of a form that has no bytes in the entry, and otherwise 0.
  int32_t implicit_value;
  /// Where the value starts among the entry's attributes, if all of those have a fixed size.
  uint16_t offset;
};

struct Abbreviation {
  static constexpr uint32_t variable_size = UINT32_MAX;

  uint64_t code = 0;
  uint64_t slots = 0;
  /// Four bits for each slot say which step reads it. They hold only if is_direct() does.
  std::array<uint64_t, (unused_slot + 15) / 16> step_numbers = {};
  uint32_t first_step = 0;
  uint32_t step_count = 0;
  uint32_t size = 0;
  llvm::dwarf::Tag tag = llvm::dwarf::DW_TAG_null;
  bool has_children = false;

  bool has(Slot slot) const { return slots >> slot.index & 1; }
  /// Whether each attribute can be read by itself, without decoding those before it.
  bool is_direct() const { return size != variable_size && step_count <= 16; }
  unsigned step_of(Slot slot) const {
    return step_numbers[slot.index / 16] >> slot.index % 16 * 4 & 15;
  }
};

class Abbreviations {
public:
  /// The table lives as long as `memory` does.
  void parse(Cursor cursor, llvm::dwarf::FormParams format, llvm::BumpPtrAllocator &memory);

  const Abbreviation &find(uint64_t code) const {
    if (code - 1 < sorted.size() && sorted[code - 1].code == code) [[likely]]
      return sorted[code - 1];
    return search(code);
  }

  llvm::ArrayRef<AttributeStep> steps_of(const Abbreviation &abbreviation) const {
    return {steps.data() + abbreviation.first_step, abbreviation.step_count};
  }

  bool any_has(Slot slot) const;

private:
  const Abbreviation &search(uint64_t code) const;

  llvm::ArrayRef<Abbreviation> sorted;
  llvm::ArrayRef<AttributeStep> steps;
};

/// Returns AttributeStep::variable_size unless every value of this form has the same size.
uint8_t size_of_form(llvm::dwarf::Form form, llvm::dwarf::FormParams format);

} // namespace dwarfcov
