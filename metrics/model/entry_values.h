// An entry value names what a register held when the function was called. A debugger can only
// print it if the caller's debug info describes that argument, and the description may in turn be
// one of the caller's entry values.
//
//   main: f(7)   supplies f's rdi
//   f:    g(x)   supplies g's rdi, if f's rdi is supplied
#pragma once

#include <compare>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace dwarfcov {

/// Some of a function's argument registers.
struct Arguments {
  /// A hash of the function's name.
  uint64_t function = 0;
  /// One bit each; see argument_bit.
  uint64_t registers = 0;

  auto operator<=>(const Arguments &) const = default;
};

/// For what no caller can describe.
constexpr uint64_t impossible_argument = uint64_t{1} << 61;
/// For the memory that an argument points to.
constexpr uint64_t pointee_argument = uint64_t{1} << 62;
/// For a parameter that gcc removed from the call (DW_OP_GNU_parameter_ref).
constexpr uint64_t removed_argument = uint64_t{1} << 63;

constexpr uint64_t argument_bit(uint64_t reg) {
  if (reg < 53)
    return uint64_t{1} << reg;
  // The floating-point arguments of AArch64 and ARM.
  if (reg - 64 < 8 || reg - 256 < 8)
    return uint64_t{1} << (53 + reg % 8);
  return impossible_argument;
}

struct Supply {
  Arguments arguments;
  /// No registers if the call describes its arguments outright.
  Arguments condition;

  auto operator<=>(const Supply &) const = default;
};

class DescribedArguments {
public:
  explicit DescribedArguments(std::vector<Supply> supplies);

  bool contains(const Arguments &arguments) const;

private:
  std::unordered_map<uint64_t, uint64_t> registers_by_function;
};

} // namespace dwarfcov
