// Arithmetic on the entries of a DWARF expression stack, with gdb's reading where the standard
// leaves room: the generic type is a signed integer of the size of an address.
#pragma once

#include "verify/debugger/expression.h"

namespace dwarfcov::verify {

struct StackValue {
  /// The bits above the size of the type are zero.
  uint64_t bits = 0;
  StackType type;

  /// Truncates `bits` to the type.
  static StackValue of(uint64_t bits, StackType type);
};

StackValue convert(StackValue value, StackType to);

/// These give nothing where a debugger reports an error, as for operands of different types.
std::optional<StackValue> apply_unary(uint8_t code, StackValue value);
std::optional<StackValue> apply_binary(uint8_t code, StackValue left, StackValue right,
                                       StackType generic);

} // namespace dwarfcov::verify
