// Executes MIPS floating-point instructions with the host's arithmetic.
#include "verify/run/mips_fpu.h"

#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>

namespace dwarfcov::verify {
namespace {

enum Format : uint8_t { single_format = 16, double_format, word_format = 20, long_format };
enum Conversion : uint8_t { to_single = 32, to_double, to_word = 36, to_long };

template <typename Real> using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

} // namespace

uint64_t MipsFpu::read(unsigned reg, unsigned size_bytes) const {
  if (size_bytes == 4)
    return llvm::Lo_32(registers[reg]);
  return has_wide_registers ? registers[reg] : llvm::Make_64(registers[reg | 1], registers[reg]);
}

void MipsFpu::write(unsigned reg, unsigned size_bytes, uint64_t bits) {
  registers[reg] = size_bytes == 4 ? llvm::Make_64(llvm::Hi_32(registers[reg]), bits) : bits;
  if (size_bytes == 8 && !has_wide_registers)
    registers[reg | 1] = llvm::Hi_32(bits);
}

template <typename Real> Real MipsFpu::get(unsigned reg) const {
  return std::bit_cast<Real>(static_cast<Bits<Real>>(read(reg, sizeof(Real))));
}

template <typename Real> bool MipsFpu::put(unsigned reg, Real value) {
  write(reg, sizeof(Real), std::bit_cast<Bits<Real>>(value));
  return true;
}

/// A value that does not fit becomes the largest integer.
bool MipsFpu::put_integer(unsigned reg, unsigned size_bytes, double value) {
  double limit = std::ldexp(1, size_bytes * 8 - 1);
  write(reg, size_bytes,
        value >= -limit && value < limit ? static_cast<int64_t>(value)
                                         : llvm::maxIntN(size_bytes * 8));
  return true;
}

template <typename Real>
bool MipsFpu::compute_as(const MipsInstruction &instruction, uint64_t integer) {
  Real a = get<Real>(instruction.rd);
  Real b = get<Real>(instruction.rt);
  unsigned result = instruction.sa;
  unsigned function = instruction.function;
  if (function >= 48) { // c.cond, with a bit each for unordered, equal and less
    conditions[result >> 2] = (function & 1 && std::isunordered(a, b)) ||
                              (function & 2 && a == b) || (function & 4 && a < b);
    return true;
  }
  if (function >= 8 && function < 16) { // round, trunc, ceil and floor, to 64 bits and then to 32
    const double rounded[] = {std::nearbyint(a), std::trunc(a), std::ceil(a), std::floor(a)};
    return put_integer(result, function < 12 ? 8 : 4, rounded[function % 4]);
  }
  switch (function) {
  case 0:
    return put(result, a + b);
  case 1:
    return put(result, a - b);
  case 2:
    return put(result, a * b);
  case 3:
    return put(result, a / b);
  case 4:
    return put(result, std::sqrt(a));
  case 5:
    return put(result, std::abs(a));
  case 6:
    return put(result, a);
  case 7:
    return put(result, -a);
  case 17: // movf, movt
    return !condition_holds(instruction.rt) || put(result, a);
  case 18: // movz
    return integer != 0 || put(result, a);
  case 19: // movn
    return integer == 0 || put(result, a);
  case to_single:
    return put<float>(result, a);
  case to_double:
    return put<double>(result, a);
  case to_word:
  case to_long:
    return put_integer(result, function == to_word ? 4 : 8, std::nearbyint(a));
  default:
    return false;
  }
}

bool MipsFpu::compute(const MipsInstruction &instruction, uint64_t integer) {
  if (instruction.rs == single_format)
    return compute_as<float>(instruction, integer);
  if (instruction.rs == double_format)
    return compute_as<double>(instruction, integer);
  if (instruction.rs != word_format && instruction.rs != long_format)
    return false;
  unsigned size_bytes = instruction.rs == word_format ? 4 : 8;
  int64_t number = llvm::SignExtend64(read(instruction.rd, size_bytes), size_bytes * 8);
  if (instruction.function == to_single)
    return put<float>(instruction.sa, number);
  return instruction.function == to_double && put<double>(instruction.sa, number);
}

template <typename Real> bool MipsFpu::multiply_and_add_as(const MipsInstruction &instruction) {
  // Release 2 rounds the product, which the host must not fuse away.
  volatile Real product = get<Real>(instruction.rd) * get<Real>(instruction.rt);
  Real addend = get<Real>(instruction.rs);
  Real sum = instruction.function & 8 ? product - addend : product + addend;
  return put(instruction.sa, instruction.function & 16 ? -sum : sum);
}

bool MipsFpu::multiply_and_add(const MipsInstruction &instruction) {
  if (instruction.function < 32 || instruction.function % 8 > 1)
    return false;
  return instruction.function % 8 == 0 ? multiply_and_add_as<float>(instruction)
                                       : multiply_and_add_as<double>(instruction);
}

} // namespace dwarfcov::verify
