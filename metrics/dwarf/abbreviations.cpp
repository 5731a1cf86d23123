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

/// Real entries have about twenty. Attributes of no size would otherwise be free work to ask for.
constexpr size_t max_attributes = 255;

/// Asks LLVM once for each standard form. A unit of C has about as many abbreviations as entries.
class FormSizes {
public:
  explicit FormSizes(FormParams format) : format(format) {
    for (size_t form = 0; form < known.size(); ++form)
      known[form] = size_of_form(static_cast<Form>(form), format);
  }

  uint8_t of(Form form) const {
    return form < known.size() ? known[form] : size_of_form(form, format);
  }

private:
  FormParams format;
  std::array<uint8_t, DW_FORM_addrx4 + 1> known;
};

[[gnu::always_inline]] inline void parse_attributes(Cursor &cursor, const FormSizes &sizes,
                                                    Abbreviation &abbreviation,
                                                    llvm::SmallVectorImpl<Step> &steps) {
  for (size_t count = 0;; ++count) {
    uint64_t attribute = cursor.uleb();
    auto form = static_cast<Form>(cursor.uleb());
    if (attribute == 0 && form == 0)
      return;
    if (count == max_attributes)
      corrupt("an abbreviation has more than 255 attributes");
    Step step = {form,
                 attribute < slot_by_attribute.size() ? slot_by_attribute[attribute] : unused_slot,
                 sizes.of(form),
                 form == DW_FORM_implicit_const ? static_cast<int32_t>(cursor.sleb())
                                                : form == DW_FORM_flag_present};

    abbreviation.slots |= uint64_t{1} << step.slot;
    if (step.size == Step::variable_size)
      abbreviation.size = Abbreviation::variable_size;
    else if (abbreviation.size != Abbreviation::variable_size)
      abbreviation.size += step.size;

    if (step.slot == unused_slot && abbreviation.step_count > 0 &&
        steps.back().slot == unused_slot && steps.back().size + step.size < Step::variable_size) {
      steps.back().size += step.size;
    } else {
      steps.push_back(step);
      ++abbreviation.step_count;
    }
  }
}

} // namespace

uint8_t size_of_form(Form form, FormParams format) {
  return getFixedFormByteSize(form, format).value_or(Step::variable_size);
}

void Abbreviations::parse(Cursor cursor, FormParams format) {
  FormSizes sizes(format);
  // Most tables fit on the stack, and are then allocated once at their size.
  llvm::SmallVector<Abbreviation, 256> found;
  llvm::SmallVector<Step, 1024> found_steps;
  while (uint64_t code = cursor.at_end() ? 0 : cursor.uleb()) {
    Abbreviation abbreviation = {.code = code,
                                 .first_step = static_cast<uint32_t>(found_steps.size())};
    abbreviation.tag = static_cast<Tag>(cursor.uleb());
    abbreviation.has_children = cursor.byte();
    parse_attributes(cursor, sizes, abbreviation, found_steps);
    found.push_back(abbreviation);
  }
  sorted.assign(found.begin(), found.end());
  steps.assign(found_steps.begin(), found_steps.end());
  auto by_code = [](const Abbreviation &a, const Abbreviation &b) { return a.code < b.code; };
  if (!llvm::is_sorted(sorted, by_code))
    llvm::sort(sorted, by_code);
}

const Abbreviation &Abbreviations::search(uint64_t code) const {
  auto found = llvm::partition_point(sorted, [&](const Abbreviation &a) { return a.code < code; });
  if (found == sorted.end() || found->code != code)
    corrupt("an entry has an unknown abbreviation");
  return *found;
}

bool Abbreviations::any_has(Slot slot) const {
  return llvm::any_of(sorted, [&](const Abbreviation &a) { return a.has(slot); });
}

} // namespace dwarfcov
