// Decides which entry values a debugger can print. An entry value names what a register held when
// the function was called. The caller's debug info must describe, or supply, that argument, and the
// description may in turn be one of the caller's entry values.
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
  /// This has one bit for each register; see argument_bit.
  uint64_t registers = 0;

  auto operator<=>(const Arguments &) const = default;
};

/// This bit stands for a value that no caller can describe.
constexpr uint64_t impossible_argument = uint64_t{1} << 61;
/// This bit stands for the memory that an argument points to.
constexpr uint64_t pointee_argument = uint64_t{1} << 62;
/// This bit stands for a parameter that gcc removed from the call (DW_OP_GNU_parameter_ref).
constexpr uint64_t removed_argument = uint64_t{1} << 63;

constexpr uint64_t argument_bit(uint64_t reg) {
  if (reg < 53)
    return uint64_t{1} << reg;
  // These are the floating-point argument registers of AArch64 and ARM.
  if (reg - 64 < 8 || reg - 256 < 8)
    return uint64_t{1} << (53 + reg % 8);
  return impossible_argument;
}

struct Supply {
  Arguments arguments;
  /// The call describes `arguments` only if these arguments of the caller, if any, are described.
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
