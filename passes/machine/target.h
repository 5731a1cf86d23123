// What we know of a target beyond LLVM's target-independent hooks: what its common instructions
// compute, and how its registers nest.
//
// The hooks recognize plain copies, but not `sll $4, $5, 0` on MIPS, nor spills once frame indices
// are gone. The targets' own headers are not installed, so opcodes are looked up by name. An
// instruction that no table lists just overwrites what it defines, which is always safe.
#pragma once

#include "passes/machine/values.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/MC/MCRegister.h"

namespace llvm {
class TargetRegisterClass;
class TargetRegisterInfo;
class TargetSubtargetInfo;
class Triple;
} // namespace llvm

namespace dwarfcov {

/// `a` and `b` are the first two explicit operands that the instruction reads.
enum class Operation : uint8_t {
  move,
  add,
  subtract,
  reverse_subtract,
  multiply,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  shift_right_signed,
  increment,
  decrement,
  negate,
  complement,
  /// a << amount
  scale,
  /// (a << amount) + b
  scale_and_add,
  /// x86: base + index * scale + displacement
  address,
  /// x86, as far as the stack pointer goes.
  push,
  pop,
  /// Two instructions in one, between which the stack pointer is off.
  push_and_pop,
  /// AArch64's UBFM and SBFM.
  unsigned_field,
  signed_field,
  /// Replaces 16 bits of `a` by `b`: the upper half, or where the third operand says.
  insert_half,
  /// The bits of `a` from `b` on, as many as the third operand and `amount` say.
  extract,
  /// a * b, if the third operand, which is added, is the zero register.
  multiply_add,
  /// ARM's `mov a, lsl #n` and the other shifts.
  shifted_move,
  load,
  store,
  /// The first two operands, or the trailing register list, at rising addresses.
  load_pair,
  store_pair,
  load_list,
  store_list,
  /// x87 converts a number by storing it to a temporary, which is never a slot.
  store_converted,
  /// x87 spills any number in the format of so many bits.
  store_widened,
};

/// How the operands are encoded, where that is not plain.
enum class Encoding : uint8_t {
  plain,
  /// AArch64: the last operand shifts the one before it.
  aarch64_shift,
  /// AArch64: the last operand extends and shifts the one before it.
  aarch64_extend,
  aarch64_bitmask,
  /// ARM: the operand after `b` shifts it.
  arm_shift,
  /// x86: the register to store follows the five operands of the address.
  x86_store,
};

struct Semantics {
  /// Opcode names, between spaces.
  const char *names;
  Operation operation;
  /// The width of the operation, or 0 for that of an integer register.
  uint16_t bits = 0;
  Upper upper = Upper::unknown;
  Encoding encoding = Encoding::plain;
  /// If not 0, only so many bits of `a` are read, and extended by `source_upper`.
  uint8_t source_bits = 0;
  Upper source_upper = Upper::unknown;
  uint8_t amount = 0;
};

/// The table for a target. It is empty for a target that we know only through the hooks.
llvm::ArrayRef<Semantics> semantics_table(const llvm::Triple &triple);

struct RegisterShape {
  /// The smallest register that shares this one's lowest bit, such as AL for RAX. It is invalid
  /// for a register that never holds a variable.
  llvm::MCRegister lowest;
  /// The full integer register with the same lowest bit, if there is one.
  llvm::MCRegister integer;
  unsigned bits = 0;
  bool is_zero = false;
};

class Target {
public:
  explicit Target(const llvm::TargetSubtargetInfo &subtarget);

  const Semantics *semantics(unsigned opcode) const { return by_opcode.lookup(opcode); }
  RegisterShape shape(llvm::MCRegister reg);
  /// Whether `reg` is a register that DWARF has a number for, or the low part of one. On ARM, S0 is
  /// the low half of D0, but S1 takes a shift.
  bool starts_dwarf_register(llvm::MCRegister reg) const;

  const llvm::TargetRegisterInfo &registers;
  llvm::MCRegister stack_pointer;
  unsigned word_bits = 0;
  /// The upper half of a 64-bit register in which an instruction computed a 32-bit value.
  Upper upper_half = Upper::unknown;
  /// Then only 32-bit registers are cells, and amdgpu/moves.h says what moves between them.
  bool is_amdgpu = false;

private:
  llvm::MCRegister lowest_part(llvm::MCRegister reg) const;

  const llvm::TargetRegisterClass *integer_class = nullptr;
  llvm::DenseMap<unsigned, const Semantics *> by_opcode;
  llvm::DenseMap<unsigned, RegisterShape> shapes;
};

} // namespace dwarfcov
