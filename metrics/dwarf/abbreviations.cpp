#include "metrics/dwarf/abbreviations.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// The table is indexed by attribute, and reaches past GNU's.
constexpr auto slot_by_attribute = [] {
  std::array<uint8_t, 0x2140> slots;
  slots.fill(unused_slot);
  for (uint8_t slot = 0; slot < unused_slot; ++slot)
    slots[used_attributes[slot]] = slot;
  // A vendor's spelling of an attribute shares the slot of the standard one.
  slots[DW_AT_MIPS_linkage_name] = slots[DW_AT_linkage_name];
  slots[DW_AT_GNU_call_site_value] = slots[DW_AT_call_value];
  slots[DW_AT_GNU_call_site_data_value] = slots[DW_AT_call_data_value];
  slots[DW_AT_GNU_tail_call] = slots[DW_AT_call_tail_call];
  slots[DW_AT_GNU_dwo_name] = slots[DW_AT_dwo_name];
  slots[DW_AT_GNU_addr_base] = slots[DW_AT_addr_base];
  return slots;
}();

/// Real entries have about 20. Without a limit, empty attributes would make unbounded work.
constexpr size_t max_attributes = 255;

/// The size of each standard form. A unit of C has about as many abbreviations as entries, so
/// asking LLVM for each attribute would be slow.
using FormSizes = std::array<uint8_t, DW_FORM_addrx4 + 1>;

[[gnu::always_inline]] inline void parse_attributes(Cursor &cursor, const FormSizes &sizes,
                                                    FormParams format, Abbreviation &abbreviation,
                                                    llvm::SmallVectorImpl<AttributeStep> &steps) {
  for (size_t count = 0;; ++count) {
    uint64_t attribute = cursor.uleb();
    auto form = static_cast<Form>(cursor.uleb());
    if (attribute == 0 && form == 0)
      return;
    if (count == max_attributes)
      throw_corrupt("an abbreviation has more than 255 attributes");
    AttributeStep step = {
        form, attribute < slot_by_attribute.size() ? slot_by_attribute[attribute] : unused_slot,
        form < sizes.size() ? sizes[form] : size_of_form(form, format),
        form == DW_FORM_implicit_const ? static_cast<int32_t>(cursor.sleb())
                                       : form == DW_FORM_flag_present,
        static_cast<uint16_t>(abbreviation.size)};

    abbreviation.slots |= uint64_t{1} << step.slot;
    if (step.size == AttributeStep::variable_size)
      abbreviation.size = Abbreviation::variable_size;
    else if (abbreviation.size != Abbreviation::variable_size)
      abbreviation.size += step.size;

    if (step.slot == unused_slot && abbreviation.step_count > 0 &&
        steps.back().slot == unused_slot &&
        steps.back().size + step.size < AttributeStep::variable_size) {
      steps.back().size += step.size;
    } else {
      if (step.slot != unused_slot) {
        // Of an attribute that is repeated, the last counts.
        uint64_t &numbers = abbreviation.step_numbers[step.slot / 16];
        unsigned shift = step.slot % 16 * 4;
        numbers = (numbers & ~(uint64_t{15} << shift)) | uint64_t{abbreviation.step_count % 16}
                                                             << shift;
      }
      steps.push_back(step);
      ++abbreviation.step_count;
    }
  }
}

} // namespace

uint8_t size_of_form(Form form, FormParams format) {
  return getFixedFormByteSize(form, format).value_or(AttributeStep::variable_size);
}

void Abbreviations::parse(Cursor cursor, FormParams format, llvm::BumpPtrAllocator &memory) {
  FormSizes sizes;
  for (size_t form = 0; form < sizes.size(); ++form)
    sizes[form] = size_of_form(static_cast<Form>(form), format);
  // Most tables fit on the stack, and are then allocated once at their size.
  llvm::SmallVector<Abbreviation, 256> found;
  llvm::SmallVector<AttributeStep, 1024> found_steps;
  while (uint64_t code = cursor.at_end() ? 0 : cursor.uleb()) {
    Abbreviation abbreviation = {.code = code,
                                 .first_step = static_cast<uint32_t>(found_steps.size())};
    abbreviation.tag = static_cast<Tag>(cursor.uleb());
    abbreviation.has_children = cursor.byte();
    parse_attributes(cursor, sizes, format, abbreviation, found_steps);
    found.push_back(abbreviation);
  }
  if (!std::ranges::is_sorted(found, {}, &Abbreviation::code))
    std::ranges::sort(found, {}, &Abbreviation::code);
  sorted = llvm::ArrayRef(found).copy(memory);
  steps = llvm::ArrayRef(found_steps).copy(memory);
}

const Abbreviation &Abbreviations::search(uint64_t code) const {
  auto found = llvm::partition_point(sorted, [&](const Abbreviation &a) { return a.code < code; });
  if (found == sorted.end() || found->code != code)
    throw_corrupt("an entry has an unknown abbreviation");
  return *found;
}

bool Abbreviations::any_has(Slot slot) const {
  return llvm::any_of(sorted, [&](const Abbreviation &a) { return a.has(slot); });
}

} // namespace dwarfcov
