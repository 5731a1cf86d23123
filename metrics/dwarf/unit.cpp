#include "metrics/dwarf/unit.h"

#include "metrics/dwarf/debug_file.h"

namespace dwarfcov {

using namespace llvm::dwarf;

bool AttributeValue::is_constant() const {
  return form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
         form == DW_FORM_data8 || form == DW_FORM_udata || form == DW_FORM_sdata ||
         form == DW_FORM_implicit_const;
}

AttributeValue read_value(Cursor &cursor, Form form, FormParams format) {
  auto block = [&](uint64_t size) { return AttributeValue{size, cursor.skip(size), form}; };
  switch (form) {
  case DW_FORM_string: {
    llvm::StringRef text = cursor.string();
    return {text.size(), text.data(), form};
  }
  case DW_FORM_exprloc:
  case DW_FORM_block:
    return block(cursor.uleb());
  case DW_FORM_block1:
    return block(cursor.byte());
  case DW_FORM_block2:
    return block(cursor.fixed(2));
  case DW_FORM_block4:
    return block(cursor.fixed(4));
  case DW_FORM_sdata:
    return {static_cast<uint64_t>(cursor.sleb()), nullptr, form};
  case DW_FORM_udata:
  case DW_FORM_ref_udata:
  case DW_FORM_strx:
  case DW_FORM_addrx:
  case DW_FORM_loclistx:
  case DW_FORM_rnglistx:
  case DW_FORM_GNU_addr_index:
  case DW_FORM_GNU_str_index:
    return {cursor.uleb(), nullptr, form};
  case DW_FORM_LLVM_addrx_offset: {
    uint64_t index = cursor.uleb();
    return {index << 32 | cursor.fixed(4), nullptr, form};
  }
  case DW_FORM_indirect:
    form = static_cast<Form>(cursor.uleb());
    if (form == DW_FORM_indirect)
      throw_corrupt("an indirect form is indirect again");
    return read_value(cursor, form, format);
  default:
    uint8_t size = size_of_form(form, format);
    if (size == AttributeStep::variable_size)
      throw_corrupt("an attribute has an unknown form");
    return {size ? cursor.fixed(size) : 1, nullptr, form};
  }
}

uint64_t Unit::address(const AttributeValue &value) const {
  switch (value.form) {
  case DW_FORM_addr:
    return value.number;
  case DW_FORM_addrx:
  case DW_FORM_addrx1:
  case DW_FORM_addrx2:
  case DW_FORM_addrx3:
  case DW_FORM_addrx4:
  case DW_FORM_GNU_addr_index:
    return indexed_address(value.number);
  case DW_FORM_LLVM_addrx_offset:
    return indexed_address(value.number >> 32) + static_cast<uint32_t>(value.number);
  default:
    throw_corrupt("an address has the wrong form");
  }
}

llvm::StringRef Unit::string(const AttributeValue &value) const {
  switch (value.form) {
  case DW_FORM_string:
    return value.block();
  case DW_FORM_strp:
    return cursor_in(Section::str, value.number).string();
  case DW_FORM_line_strp:
    return cursor_in(Section::line_str, value.number).string();
  case DW_FORM_strx:
  case DW_FORM_strx1:
  case DW_FORM_strx2:
  case DW_FORM_strx3:
  case DW_FORM_strx4:
  case DW_FORM_GNU_str_index: {
    Cursor slot = cursor_in(Section::str_offsets, str_offsets_base + value.number * offset_size());
    return cursor_in(Section::str, slot.fixed(offset_size())).string();
  }
  case DW_FORM_GNU_strp_alt:
  case DW_FORM_strp_sup:
    return Cursor(file->common_file().sections()[Section::str], value.number, true).string();
  default:
    throw_corrupt("a string has the wrong form");
  }
}

EntryRef Unit::any_reference(Form form, uint64_t number) const {
  switch (form) {
  case DW_FORM_ref1:
  case DW_FORM_ref2:
  case DW_FORM_ref4:
  case DW_FORM_ref8:
  case DW_FORM_ref_udata:
    if (number >= uint64_t(end - begin) || begin + number < root)
      throw_corrupt("a reference leaves its unit");
    return {this, begin + number};
  case DW_FORM_ref_addr:
    return file->entry_at(sections[Section::info], number);
  case DW_FORM_GNU_ref_alt:
  case DW_FORM_ref_sup4:
  case DW_FORM_ref_sup8: {
    DebugFile &common = file->common_file();
    return common.entry_at(common.sections()[Section::info], number);
  }
  case DW_FORM_ref_sig8:
    return file->type_with_signature(number);
  default:
    throw_corrupt("a reference has the wrong form");
  }
}

void Unit::skip_tree(Cursor &cursor, const Abbreviation &abbreviation) const {
  if (abbreviation.has_children && abbreviation.has(DW_AT_sibling)) {
    Entry entry(*this, cursor, abbreviation);
    EntryRef sibling = entry.reference(DW_AT_sibling);
    if (sibling.unit != this || sibling.at < cursor.position())
      throw_corrupt("a sibling lies before its entry");
    cursor = cursor_at(sibling.at);
    return;
  }
  skip_attributes(cursor, abbreviation);
  if (abbreviation.has_children)
    skip_children(cursor);
}

void Unit::skip_children(Cursor &cursor) const {
  for (size_t depth = 1; depth > 0;) {
    const Abbreviation *abbreviation = next(cursor);
    if (abbreviation)
      skip_attributes(cursor, *abbreviation);
    depth = abbreviation ? depth + abbreviation->has_children : depth - 1;
  }
}

void Entry::decode(Cursor &cursor) {
  // This copy of the cursor stays in registers, since its address is never taken.
  Cursor own = cursor;
  for (const AttributeStep &step : owner->abbreviations->steps_of(*abbreviation)) {
    AttributeValue &value = values[step.slot];
    if (step.size == AttributeStep::variable_size) {
      cursor = own;
      value = read_value(cursor, step.form, owner->format);
      own = cursor;
    } else {
      value = {own.fixed(step.size) + step.implicit_value, nullptr, step.form};
    }
  }
  cursor = own;
  attributes_end = own.position();
}

Entry::Entry(EntryRef entry) : owner(entry.unit) {
  if (!entry)
    throw_corrupt("a reference names a missing type unit");
  Cursor cursor = owner->cursor_at(entry.at);
  abbreviation = owner->next(cursor);
  if (!abbreviation)
    throw_corrupt("a reference points to no entry");
  read(cursor);
}

} // namespace dwarfcov
