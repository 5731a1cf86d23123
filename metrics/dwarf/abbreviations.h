// An abbreviation, compiled into the steps that decode its entries. Attributes that we never use
// and whose size is fixed merge into one step, and most entries can be skipped by one addition.
#pragma once

#include "metrics/dwarf/cursor.h"

#include "llvm/BinaryFormat/Dwarf.h"

#include <vector>

namespace dwarfcov {

/// The attributes that we use. Standard and GNU spellings of one attribute share a slot.
enum class Slot : uint8_t {
  name,
  linkage_name,
  abstract_origin,
  specification,
  location,
  const_value,
  low_pc,
  high_pc,
  ranges,
  decl_file,
  decl_line,
  declaration,
  external,
  type,
  sibling,
  call_return_pc,
  call_origin,
  call_value,
  call_data_value,
  call_parameter,
  tail_call,
  call_file,
  call_line,
  byte_size,
  bit_size,
  bit_offset,
  data_bit_offset,
  member_location,
  count,
  lower_bound,
  upper_bound,
  encoding,
  signature,
  is_inline,
  artificial,
  stmt_list,
  comp_dir,
  producer,
  dwo_name,
  dwo_id,
  addr_base,
  str_offsets_base,
  rnglists_base,
  loclists_base,
  gnu_ranges_base,
  frame_base,
  calling_convention,
  prototyped,
  unused,
};

struct Step {
  static constexpr uint8_t variable_size = 0xff;

  llvm::dwarf::Form form;
  Slot slot;
  uint8_t size;
  /// Zero unless the form has no bytes.
  int32_t implicit_value;
};

struct Abbreviation {
  static constexpr uint32_t variable_size = UINT32_MAX;

  uint64_t code = 0;
  uint64_t slots = 0;
  uint32_t first_step = 0;
  uint32_t step_count = 0;
  uint32_t size = 0;
  llvm::dwarf::Tag tag = llvm::dwarf::DW_TAG_null;
  bool has_children = false;

  bool has(Slot slot) const { return slots >> static_cast<unsigned>(slot) & 1; }
};

class Abbreviations {
public:
  void parse(Cursor cursor, llvm::dwarf::FormParams format);

  const Abbreviation &find(uint64_t code) const {
    if (code - 1 < sorted.size() && sorted[code - 1].code == code) [[likely]]
      return sorted[code - 1];
    return search(code);
  }

  llvm::ArrayRef<Step> steps_of(const Abbreviation &abbreviation) const {
    return {steps.data() + abbreviation.first_step, abbreviation.step_count};
  }

  bool any_has(Slot slot) const;

private:
  const Abbreviation &search(uint64_t code) const;

  std::vector<Abbreviation> sorted;
  std::vector<Step> steps;
};

/// Step::variable_size unless every value of this form has the same size.
uint8_t size_of_form(llvm::dwarf::Form form, llvm::dwarf::FormParams format);

} // namespace dwarfcov
