// The floating-point unit of a MIPS processor of release 2, for our interpreter. It rounds to the
// nearest, and raises no exceptions.
#pragma once

#include <array>
#include <cstdint>

namespace dwarfcov::verify {

/// The fields of an instruction, by their places in the R format.
struct MipsInstruction {
  explicit MipsInstruction(uint32_t word)
      : opcode(word >> 26), rs(word >> 21 & 31), rt(word >> 16 & 31), rd(word >> 11 & 31),
        sa(word >> 6 & 31), function(word & 63), immediate(static_cast<int16_t>(word)),
        jump_index(word & 0x3ff'ffff) {}

  unsigned opcode, rs, rt, rd, sa, function;
  int64_t immediate;
  uint32_t jump_index;
};

class MipsFpu {
public:
  /// With registers of 32 bits, a double takes an even one and the next.
  explicit MipsFpu(bool has_wide_registers) : has_wide_registers(has_wide_registers) {}

  uint64_t read(unsigned reg, unsigned size_bytes) const;
  void write(unsigned reg, unsigned size_bytes, uint64_t bits);

  /// Evaluates the `test` field of a branch or conditional move, which names a condition code and
  /// the state that it must have.
  bool condition_holds(unsigned test) const { return conditions[test >> 2] == (test & 1); }

  /// These return false for an instruction that we lack. `integer` is the content of the integer
  /// register that a conditional move tests.
  bool compute(const MipsInstruction &instruction, uint64_t integer);
  bool multiply_and_add(const MipsInstruction &instruction);

private:
  template <typename Real> Real get(unsigned reg) const;
  template <typename Real> bool put(unsigned reg, Real value);
  template <typename Real> bool compute_as(const MipsInstruction &instruction, uint64_t integer);
  template <typename Real> bool multiply_and_add_as(const MipsInstruction &instruction);
  bool put_integer(unsigned reg, unsigned size_bytes, double value);

  const bool has_wide_registers;
  std::array<uint64_t, 32> registers = {};
  std::array<bool, 8> conditions = {};
};

} // namespace dwarfcov::verify
