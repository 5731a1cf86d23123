// A Place says where a value lives, in few enough bits to keep for every line of every variable.
//
//   bits 0-2 the kind, 3 "varies", 4-14 the register plus one, 15-31 an offset or a constant
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dwarfcov {

struct Abi;

/// Reports store these numbers, so they must not change. The available kinds come first.
enum class LocationKind : uint8_t {
  none,
  in_register,
  memory,
  computed,
  constant,
  entry_value,
  unresolved_entry_value,
  partial,
};

constexpr bool is_available(LocationKind kind) {
  return kind != LocationKind::none && kind <= LocationKind::entry_value;
}

class Place {
public:
  /// This number stands for DW_AT_frame_base where a register is expected.
  static constexpr uint64_t frame_base = 2046;

  /// This number in place of a register marks a partial location as one that gdb rejects.
  static constexpr uint64_t rejected = 2045;

  Place() = default;
  explicit Place(uint32_t bits) : packed(bits) {}
  /// A register or number that does not fit is left out.
  explicit Place(LocationKind kind, std::optional<uint64_t> reg = {},
                 std::optional<int64_t> number = {})
      : packed(static_cast<uint32_t>(kind)) {
    if (reg && *reg <= frame_base)
      packed |= (*reg + 1) << 4;
    if (number && *number > -0xffff && *number < 0xffff)
      packed |= (*number < 0 ? -*number * 2 : *number * 2 + 1) << 15;
  }

  uint32_t bits() const { return packed; }
  LocationKind kind() const { return static_cast<LocationKind>(packed & 7); }
  bool varies() const { return packed & varies_bit; }
  Place with_kind(LocationKind kind) const {
    return Place((packed & ~7u) | static_cast<uint32_t>(kind));
  }

  /// Keeps the better of two places. The order of merging does not matter.
  void merge(Place other) {
    if (other.packed == packed || other.packed == 0)
      return;
    if (packed == 0) {
      packed = other.packed;
      return;
    }
    if (other.rank() < rank())
      packed = other.packed;
    packed |= varies_bit;
  }

  /// Returns text such as "[rsp+8]".
  std::string describe(const Abi &abi) const;

private:
  static constexpr uint32_t varies_bit = 8;
  uint32_t rank() const { return (packed & 7) << 28 | packed >> 4; }

  uint32_t packed = 0;
};

} // namespace dwarfcov
