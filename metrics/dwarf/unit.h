// Decodes a unit's debugging information entries straight from the section's bytes. No tree is
// built: an entry is known by the address of its first byte, and is decoded whenever it is needed.
#pragma once

#include "metrics/dwarf/abbreviations.h"
#include "metrics/object/sections.h"

#include <optional>

namespace dwarfcov {

class DebugFile;
struct Unit;

struct EntryRef {
  const Unit *unit = nullptr;
  const char *at = nullptr;

  explicit operator bool() const { return at; }
};

/// An attribute as it is stored. For a block or an inline string, `number` is the size of `data`.
struct AttributeValue {
  uint64_t number;
  const char *data;
  llvm::dwarf::Form form;

  bool is_block() const {
    using namespace llvm::dwarf;
    return form == DW_FORM_exprloc || form == DW_FORM_block1 || form == DW_FORM_block2 ||
           form == DW_FORM_block4 || form == DW_FORM_block;
  }
  bool is_constant() const;
  llvm::StringRef block() const { return {data, number}; }
};

AttributeValue read_value(Cursor &cursor, llvm::dwarf::Form form, llvm::dwarf::FormParams format);

/// Whatever recurses into an entry's children calls this, so that no input exhausts the stack.
inline void check_nesting(unsigned depth) {
  if (depth > 1000)
    throw_error("its entries nest more than 1000 deep");
}

constexpr bool is_variable(llvm::dwarf::Tag tag) {
  return tag == llvm::dwarf::DW_TAG_variable || tag == llvm::dwarf::DW_TAG_formal_parameter;
}

constexpr bool is_call_site(llvm::dwarf::Tag tag) {
  return tag == llvm::dwarf::DW_TAG_call_site || tag == llvm::dwarf::DW_TAG_GNU_call_site;
}

constexpr bool is_block(llvm::dwarf::Tag tag) {
  using namespace llvm::dwarf;
  return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/// A unit does not change once its file has handed it out, so all threads can share it.
struct Unit {
  DebugFile *file = nullptr;
  /// In a package, these are the unit's own slices. A split unit has its skeleton's addresses.
  Sections sections;
  /// This is null if the unit is unreadable.
  const Abbreviations *abbreviations = nullptr;
  const char *begin = nullptr, *root = nullptr, *end = nullptr;
  llvm::dwarf::FormParams format = {};
  bool little_endian = true;
  bool is_split = false;
  bool is_type_unit = false;
  /// The unit's offset in its section, for messages.
  uint64_t offset = 0;
  uint64_t abbreviations_offset = 0;
  /// A type unit's signature, or the id that a split unit shares with its skeleton.
  uint64_t id = 0;
  const char *type_entry = nullptr;

  // The following come from the root entry.
  llvm::StringRef name, directory, producer, split_name;
  std::optional<uint64_t> line_table;
  uint64_t base_address = 0;
  uint64_t addr_base = 0, str_offsets_base = 0, rnglists_base = 0, loclists_base = 0;
  /// The base that DWARF 4 adds to a split unit's range offsets. It is stored in the skeleton.
  uint64_t gnu_ranges_base = 0;
  const Unit *skeleton = nullptr;

  const Unit &skeleton_or_self() const { return skeleton ? *skeleton : *this; }
  Cursor cursor_at(const char *at) const { return {at, end, little_endian}; }
  Cursor cursor_in(Section section, uint64_t at) const {
    return {sections[section], at, little_endian};
  }
  uint8_t offset_size() const { return format.getDwarfOffsetByteSize(); }

  uint64_t indexed_address(uint64_t index) const {
    return cursor_in(Section::addr, addr_base + index * format.AddrSize).fixed(format.AddrSize);
  }
  uint64_t address(const AttributeValue &value) const;
  llvm::StringRef string(const AttributeValue &value) const;
  /// Returns null only for a type whose type unit is missing.
  [[gnu::always_inline]] EntryRef reference(const AttributeValue &value) const {
    if (value.form == llvm::dwarf::DW_FORM_ref4 && value.number < uint64_t(end - begin) &&
        begin + value.number >= root) [[likely]]
      return {this, begin + value.number};
    return any_reference(value.form, value.number);
  }
  EntryRef any_reference(llvm::dwarf::Form form, uint64_t number) const;

  /// Reads an entry's abbreviation code. Returns null at the end of a list of children.
  [[gnu::always_inline]] const Abbreviation *next(Cursor &cursor) const {
    uint64_t code = cursor.uleb();
    return code ? &abbreviations->find(code) : nullptr;
  }

  [[gnu::always_inline]] void skip_attributes(Cursor &cursor,
                                              const Abbreviation &abbreviation) const {
    if (abbreviation.size != Abbreviation::variable_size) {
      cursor.skip(abbreviation.size);
      return;
    }
    for (const AttributeStep &step : abbreviations->steps_of(abbreviation)) {
      if (step.size != AttributeStep::variable_size)
        cursor.skip(step.size);
      else
        read_value(cursor, step.form, format);
    }
  }

  /// Calls `visit(entry, abbreviation)` for each entry up to the end of a list of children, with
  /// `cursor` at its attributes. `visit` must move `cursor` past the entry and its descendants.
  template <typename Visit> void for_each_child(Cursor &cursor, unsigned depth, Visit visit) const {
    check_nesting(depth);
    for (const char *at = cursor.position(); const Abbreviation *abbreviation = next(cursor);
         at = cursor.position())
      visit(EntryRef{this, at}, *abbreviation);
  }

  /// Skips an entry's attributes and all its descendants.
  void skip_tree(Cursor &cursor, const Abbreviation &abbreviation) const;
  /// Skips the descendants of an entry whose attributes have been read.
  void skip_children(Cursor &cursor) const;
};

class Entry {
public:
  /// Reads the attributes that follow an entry's code.
  Entry(const Unit &unit, Cursor &cursor, const Abbreviation &abbreviation)
      : owner(&unit), abbreviation(&abbreviation) {
    read(cursor);
  }
  explicit Entry(EntryRef entry);

  const Unit &unit() const { return *owner; }
  llvm::dwarf::Tag tag() const { return abbreviation->tag; }
  bool has_children() const { return abbreviation->has_children; }
  /// Returns a cursor at the first child.
  Cursor children() const { return owner->cursor_at(attributes_end); }

  bool has(Slot slot) const { return abbreviation->has(slot); }
  /// Returns `first` if the entry has it, and otherwise `second`.
  Slot either(Slot first, Slot second) const { return has(first) ? first : second; }
  /// Returns the attribute that would link to the entry that this one adds to.
  Slot origin_link() const {
    return either(llvm::dwarf::DW_AT_abstract_origin, llvm::dwarf::DW_AT_specification);
  }
  bool has_block(Slot slot) const { return has(slot) && (*this)[slot].is_block(); }
  /// The entry must have the attribute.
  [[gnu::always_inline]] AttributeValue operator[](Slot slot) const {
    if (!direct_steps)
      return values[slot.index];
    const AttributeStep &step = direct_steps[abbreviation->step_of(slot)];
    return {Cursor::from_word(attributes + step.offset, step.size) + step.implicit_value, nullptr,
            step.form};
  }

  /// These return zero, an empty string or null if the entry lacks the attribute.
  [[gnu::always_inline]] uint64_t number(Slot slot) const {
    return has(slot) ? (*this)[slot].number : 0;
  }
  [[gnu::always_inline]] llvm::StringRef string(Slot slot) const {
    return has(slot) ? owner->string((*this)[slot]) : "";
  }
  [[gnu::always_inline]] EntryRef reference(Slot slot) const {
    return has(slot) ? owner->reference((*this)[slot]) : EntryRef();
  }

private:
  [[gnu::always_inline]] void read(Cursor &cursor) {
    // Most entries have a fixed size, and a word to spare after them. Those are not decoded ahead.
    if (!abbreviation->is_direct() || !owner->little_endian ||
        cursor.remaining() < uint64_t{abbreviation->size} + 8)
      return decode(cursor);
    direct_steps = owner->abbreviations->steps_of(*abbreviation).data();
    attributes = cursor.skip(abbreviation->size);
    attributes_end = cursor.position();
  }
  void decode(Cursor &cursor);

  const Unit *owner;
  const Abbreviation *abbreviation;
  /// If this is set, values are read from `attributes` on request, and `values` is unused.
  const AttributeStep *direct_steps = nullptr;
  const char *attributes = nullptr;
  const char *attributes_end;
  /// The values are left uninitialized, since clearing them would cost more than decoding.
  AttributeValue values[unused_slot + 1];
};

/// The longest chain of origins that we follow. Those of real programs are far shorter.
constexpr unsigned max_chain_length = 16;

/// Calls `visit` with `first`, its origin, that entry's origin and so on, until it returns true.
/// Returns whether it did.
template <typename Visit> bool follow_origins(const Entry &first, Visit visit, unsigned depth = 0) {
  if (visit(first))
    return true;
  Slot link = first.origin_link();
  if (!first.has(link))
    return false;
  if (depth == max_chain_length)
    throw_corrupt("entries are each other's origins");
  return follow_origins(Entry(first.reference(link)), visit, depth + 1);
}

} // namespace dwarfcov
