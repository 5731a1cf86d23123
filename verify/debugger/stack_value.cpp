// Conversions, arithmetic and comparisons for the typed entries of an expression stack.
#include "verify/debugger/stack_value.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>

namespace dwarfcov::verify {
namespace {

using namespace llvm::dwarf;
using Encoding = StackType::Encoding;

bool is_floating(StackValue value) { return value.type.encoding == Encoding::floating; }

int64_t sign_extended(StackValue value) {
  return llvm::SignExtend64(value.bits, value.type.size_bytes * 8);
}

/// The result is wide enough for any signed or unsigned entry.
__int128 as_integer(StackValue value) {
  return value.type.encoding == Encoding::signed_integer ? __int128{sign_extended(value)}
                                                         : __int128{value.bits};
}

double as_double(StackValue value) {
  return value.type.size_bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(value.bits))
                                    : std::bit_cast<double>(value.bits);
}

template <typename Number> StackValue floating(Number number, StackType type) {
  return {type.size_bytes == 4 ? std::bit_cast<uint32_t>(static_cast<float>(number))
                               : std::bit_cast<uint64_t>(static_cast<double>(number)),
          type};
}

template <typename Number> std::optional<bool> compare(uint8_t code, Number left, Number right) {
  switch (code) {
  case DW_OP_eq:
    return left == right;
  case DW_OP_ne:
    return left != right;
  case DW_OP_lt:
    return left < right;
  case DW_OP_le:
    return left <= right;
  case DW_OP_gt:
    return left > right;
  case DW_OP_ge:
    return left >= right;
  default:
    return std::nullopt;
  }
}

/// Applies the operations that integers and floating-point numbers have in common.
template <typename Number>
std::optional<Number> arithmetic(uint8_t code, Number left, Number right) {
  switch (code) {
  case DW_OP_plus:
    return left + right;
  case DW_OP_minus:
    return left - right;
  case DW_OP_mul:
    return left * right;
  case DW_OP_div:
    return left / right;
  default:
    return std::nullopt;
  }
}

std::optional<uint64_t> integer_result(uint8_t code, StackValue left, StackValue right,
                                       StackType generic) {
  if (right.bits == 0 && (code == DW_OP_div || code == DW_OP_mod))
    return std::nullopt;
  switch (code) {
  case DW_OP_div:
    return as_integer(left) / as_integer(right);
  case DW_OP_mod:
    return left.type == generic ? left.bits % right.bits : as_integer(left) % as_integer(right);
  case DW_OP_and:
    return left.bits & right.bits;
  case DW_OP_or:
    return left.bits | right.bits;
  case DW_OP_xor:
    return left.bits ^ right.bits;
  case DW_OP_shl:
    return right.bits < 64 ? left.bits << right.bits : 0;
  case DW_OP_shr:
    return right.bits < 64 ? left.bits >> right.bits : 0;
  case DW_OP_shra:
    return sign_extended(left) >> std::min<uint64_t>(right.bits, 63);
  default:
    return arithmetic(code, left.bits, right.bits);
  }
}

} // namespace

StackValue StackValue::of(uint64_t bits, StackType type) {
  return {bits & llvm::maskTrailingOnes<uint64_t>(type.size_bytes * 8), type};
}

StackValue convert(StackValue value, StackType to) {
  if (to.encoding == Encoding::floating)
    return is_floating(value) ? floating(as_double(value), to) : floating(as_integer(value), to);
  if (!is_floating(value))
    return StackValue::of(as_integer(value), to);
  double number = as_double(value);
  return StackValue::of(std::abs(number) < 0x1p64 ? static_cast<__int128>(number) : 0, to);
}

std::optional<StackValue> apply_unary(uint8_t code, StackValue value) {
  if (is_floating(value)) {
    if (code == DW_OP_not)
      return std::nullopt;
    return floating(code == DW_OP_neg ? -as_double(value) : std::abs(as_double(value)), value.type);
  }
  if (code == DW_OP_not)
    return StackValue::of(~value.bits, value.type);
  return code == DW_OP_neg || as_integer(value) < 0 ? StackValue::of(-value.bits, value.type)
                                                    : value;
}

std::optional<StackValue> apply_binary(uint8_t code, StackValue left, StackValue right,
                                       StackType generic) {
  if (left.type != right.type)
    return std::nullopt;
  if (std::optional<bool> holds = is_floating(left)
                                      ? compare(code, as_double(left), as_double(right))
                                      : compare(code, as_integer(left), as_integer(right)))
    return StackValue{*holds, generic};
  if (is_floating(left)) {
    std::optional<double> result = arithmetic(code, as_double(left), as_double(right));
    return result ? std::optional(floating(*result, left.type)) : std::nullopt;
  }
  std::optional<uint64_t> result = integer_result(code, left, right, generic);
  return result ? std::optional(StackValue::of(*result, left.type)) : std::nullopt;
}

} // namespace dwarfcov::verify
