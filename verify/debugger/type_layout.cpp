// Walks the DIEs of a type to find its scalar fields, and formats the values of fields.
#include "verify/debugger/type_layout.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/DebugInfo/DWARF/DWARFUnit.h"

#include <bit>
#include <charconv>

namespace dwarfcov::verify {
namespace {

using namespace llvm::dwarf;
using llvm::DWARFDie;

constexpr unsigned max_depth = 32;

DWARFDie type_of(const DWARFDie &die) {
  return die.getAttributeValueAsReferencedDie(DW_AT_type).resolveTypeUnitReference();
}

DWARFDie without_qualifiers(DWARFDie type) {
  constexpr Tag transparent[] = {DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type,
                                 DW_TAG_restrict_type, DW_TAG_atomic_type};
  for (unsigned depth = 0; type && llvm::is_contained(transparent, type.getTag()); ++depth)
    type = depth < max_depth ? type_of(type) : DWARFDie();
  return type ? type.resolveTypeUnitReference() : type;
}

/// The lengths of an array, outermost first. One that is not constant counts as 0.
std::vector<uint64_t> dimensions(const DWARFDie &array) {
  std::vector<uint64_t> lengths;
  for (const DWARFDie &range : array.children()) {
    std::optional<uint64_t> last = toUnsigned(range.find(DW_AT_upper_bound));
    lengths.push_back(last ? *last + 1 : toUnsigned(range.find(DW_AT_count), 0));
  }
  return lengths;
}

bool is_pointer(const DWARFDie &type) {
  return type.getTag() == DW_TAG_pointer_type || type.getTag() == DW_TAG_reference_type ||
         type.getTag() == DW_TAG_rvalue_reference_type;
}

uint64_t size_of(DWARFDie type, unsigned depth = 0) {
  type = without_qualifiers(type);
  if (!type || depth > max_depth)
    return 0;
  if (is_pointer(type))
    return type.getDwarfUnit()->getAddressByteSize();
  if (type.getTag() != DW_TAG_array_type)
    return toUnsigned(type.find(DW_AT_byte_size), 0);
  uint64_t size = size_of(type_of(type), depth + 1);
  for (uint64_t length : dimensions(type))
    size *= length;
  return size;
}

class Flattener {
public:
  std::vector<Field> fields;

  /// `width_bits` is 0 except for a bit-field.
  void add(DWARFDie type, const std::string &path, uint64_t offset_bits, unsigned width_bits,
           unsigned depth) {
    type = without_qualifiers(type);
    if (!type || depth > max_depth || offset_bits >= uint64_t{TypeLayout::max_bytes} * 8)
      return;
    uint64_t size_bits = width_bits != 0 ? width_bits : size_of(type) * 8;
    if (is_pointer(type))
      return add_scalar(path, Field::Kind::pointer, offset_bits, size_bits);
    switch (type.getTag()) {
    case DW_TAG_enumeration_type:
      if (type_of(type))
        return add(type_of(type), path, offset_bits, size_bits, depth + 1);
      return add_scalar(path, Field::Kind::unsigned_integer, offset_bits, size_bits);
    case DW_TAG_base_type:
      return add_base(toUnsigned(type.find(DW_AT_encoding), 0), path, offset_bits, size_bits);
    case DW_TAG_array_type:
      return add_elements(type_of(type), dimensions(type), path, offset_bits, depth + 1);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      // Compilers leave out the parts of a va_list that its function does not need.
      if (llvm::StringRef(type.getShortName()).contains("__va_list"))
        return;
      for (const DWARFDie &child : type.children())
        if (child.getTag() == DW_TAG_member || child.getTag() == DW_TAG_inheritance)
          add_member(child, path, offset_bits, depth + 1);
      return;
    default:
      return;
    }
  }

private:
  void add_scalar(const std::string &path, Field::Kind kind, uint64_t offset_bits,
                  uint64_t size_bits) {
    if (size_bits >= 1 && size_bits <= 64 &&
        offset_bits + size_bits <= uint64_t{TypeLayout::max_bytes} * 8)
      fields.push_back(
          {path, kind, static_cast<unsigned>(offset_bits), static_cast<unsigned>(size_bits)});
  }

  void add_base(uint64_t encoding, const std::string &path, uint64_t offset_bits,
                uint64_t size_bits) {
    if (encoding == DW_ATE_complex_float) {
      add_base(DW_ATE_float, path + ".real", offset_bits, size_bits / 2);
      add_base(DW_ATE_float, path + ".imag", offset_bits + size_bits / 2, size_bits / 2);
    } else if (encoding == DW_ATE_float) {
      if (size_bits == 32 || size_bits == 64)
        add_scalar(path, Field::Kind::floating, offset_bits, size_bits);
    } else if (size_bits == 128) {
      add_scalar(path + ".low", Field::Kind::unsigned_integer, offset_bits, 64);
      add_base(encoding, path + ".high", offset_bits + 64, 64);
    } else {
      bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
      add_scalar(path, is_signed ? Field::Kind::signed_integer : Field::Kind::unsigned_integer,
                 offset_bits, size_bits);
    }
  }

  void add_elements(const DWARFDie &element, llvm::ArrayRef<uint64_t> lengths,
                    const std::string &path, uint64_t offset_bits, unsigned depth) {
    if (lengths.empty())
      return add(element, path, offset_bits, 0, depth);
    uint64_t stride_bits = size_of(element) * 8;
    for (uint64_t length : lengths.drop_front())
      stride_bits *= length;
    for (uint64_t i = 0; i < std::min<uint64_t>(lengths[0], TypeLayout::max_elements); ++i) {
      uint64_t start = offset_bits + i * stride_bits;
      if (stride_bits == 0 || start >= uint64_t{TypeLayout::max_bytes} * 8)
        return;
      add_elements(element, lengths.drop_front(), path + "[" + std::to_string(i) + "]", start,
                   depth);
    }
  }

  void add_member(const DWARFDie &member, const std::string &path, uint64_t offset_bits,
                  unsigned depth) {
    unsigned width_bits = toUnsigned(member.find(DW_AT_bit_size), 0);
    if (std::optional<uint64_t> bits = toUnsigned(member.find(DW_AT_data_bit_offset)))
      offset_bits += *bits;
    else if (std::optional<uint64_t> bytes = toUnsigned(member.find(DW_AT_data_member_location)))
      offset_bits += *bytes * 8;
    else
      return; // A static member or a virtual base.
    // The older form counts from the most significant bit of the storage unit.
    if (std::optional<llvm::DWARFFormValue> from_top = member.find(DW_AT_bit_offset))
      offset_bits += toUnsigned(member.find(DW_AT_byte_size), size_of(type_of(member))) * 8 -
                     from_top->getRawUValue() - width_bits;
    const char *name = member.getShortName();
    add(type_of(member), name ? path + "." + name : path, offset_bits, width_bits, depth);
  }
};

template <typename T> std::string shortest_text(T value) {
  char text[32];
  return {text, std::to_chars(std::begin(text), std::end(text), value).ptr};
}

} // namespace

double Field::as_double(uint64_t bits) const {
  return size_bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                         : std::bit_cast<double>(bits);
}

std::string Field::format(uint64_t bits) const {
  switch (kind) {
  case Kind::signed_integer:
    return std::to_string(llvm::SignExtend64(bits, size_bits));
  case Kind::unsigned_integer:
    return std::to_string(bits);
  case Kind::floating:
    return size_bits == 32 ? shortest_text(static_cast<float>(as_double(bits)))
                           : shortest_text(as_double(bits));
  case Kind::pointer:
    return "0x" + llvm::utohexstr(bits, true);
  }
  llvm_unreachable("every kind is handled");
}

TypeLayout flatten_type(const DWARFDie &type) {
  Flattener flattener;
  flattener.add(type, "", 0, 0, 0);
  TypeLayout layout = {
      static_cast<unsigned>(std::min<uint64_t>(size_of(type), TypeLayout::max_bytes)),
      std::move(flattener.fields)};
  std::erase_if(layout.fields, [&](const Field &field) {
    return field.offset_bits + field.size_bits > layout.size_bytes * 8;
  });
  return layout;
}

} // namespace dwarfcov::verify
