#include "metrics/dwarf/abbreviations.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

constexpr std::pair<Attribute, Slot> used_attributes[] = {
    {DW_AT_name, Slot::name},
    {DW_AT_linkage_name, Slot::linkage_name},
    {DW_AT_MIPS_linkage_name, Slot::linkage_name},
    {DW_AT_abstract_origin, Slot::abstract_origin},
    {DW_AT_specification, Slot::specification},
    {DW_AT_location, Slot::location},
    {DW_AT_const_value, Slot::const_value},
    {DW_AT_low_pc, Slot::low_pc},
    {DW_AT_high_pc, Slot::high_pc},
    {DW_AT_ranges, Slot::ranges},
    {DW_AT_decl_file, Slot::decl_file},
    {DW_AT_decl_line, Slot::decl_line},
    {DW_AT_declaration, Slot::declaration},
    {DW_AT_external, Slot::external},
    {DW_AT_type, Slot::type},
    {DW_AT_sibling, Slot::sibling},
    {DW_AT_call_return_pc, Slot::call_return_pc},
    {DW_AT_call_origin, Slot::call_origin},
    {DW_AT_call_value, Slot::call_value},
    {DW_AT_GNU_call_site_value, Slot::call_value},
    {DW_AT_call_data_value, Slot::call_data_value},
    {DW_AT_GNU_call_site_data_value, Slot::call_data_value},
    {DW_AT_call_parameter, Slot::call_parameter},
    {DW_AT_call_tail_call, Slot::tail_call},
    {DW_AT_GNU_tail_call, Slot::tail_call},
    {DW_AT_call_file, Slot::call_file},
    {DW_AT_call_line, Slot::call_line},
    {DW_AT_byte_size, Slot::byte_size},
    {DW_AT_bit_size, Slot::bit_size},
    {DW_AT_bit_offset, Slot::bit_offset},
    {DW_AT_data_bit_offset, Slot::data_bit_offset},
    {DW_AT_data_member_location, Slot::member_location},
    {DW_AT_count, Slot::count},
    {DW_AT_lower_bound, Slot::lower_bound},
    {DW_AT_upper_bound, Slot::upper_bound},
    {DW_AT_encoding, Slot::encoding},
    {DW_AT_signature, Slot::signature},
    {DW_AT_inline, Slot::is_inline},
    {DW_AT_artificial, Slot::artificial},
    {DW_AT_stmt_list, Slot::stmt_list},
    {DW_AT_comp_dir, Slot::comp_dir},
    {DW_AT_producer, Slot::producer},
    {DW_AT_dwo_name, Slot::dwo_name},
    {DW_AT_GNU_dwo_name, Slot::dwo_name},
    {DW_AT_GNU_dwo_id, Slot::dwo_id},
    {DW_AT_addr_base, Slot::addr_base},
    {DW_AT_GNU_addr_base, Slot::addr_base},
    {DW_AT_str_offsets_base, Slot::str_offsets_base},
    {DW_AT_rnglists_base, Slot::rnglists_base},
    {DW_AT_loclists_base, Slot::loclists_base},
    {DW_AT_GNU_ranges_base, Slot::gnu_ranges_base},
    {DW_AT_frame_base, Slot::frame_base},
    {DW_AT_calling_convention, Slot::calling_convention},
    {DW_AT_prototyped, Slot::prototyped},
};

/// Reaches past the GNU attributes.
constexpr auto slot_by_attribute = [] {
  std::array<Slot, 0x2140> slots;
  slots.fill(Slot::unused);
  for (auto [attribute, slot] : used_attributes)
    slots[attribute] = slot;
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
                 attribute < slot_by_attribute.size() ? slot_by_attribute[attribute] : Slot::unused,
                 sizes.of(form),
                 form == DW_FORM_implicit_const ? static_cast<int32_t>(cursor.sleb())
                                                : form == DW_FORM_flag_present};

    abbreviation.slots |= uint64_t{1} << static_cast<unsigned>(step.slot);
    if (step.size == Step::variable_size)
      abbreviation.size = Abbreviation::variable_size;
    else if (abbreviation.size != Abbreviation::variable_size)
      abbreviation.size += step.size;

    if (step.slot == Slot::unused && abbreviation.step_count > 0 &&
        steps.back().slot == Slot::unused && steps.back().size + step.size < Step::variable_size) {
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
