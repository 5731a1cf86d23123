// The rows of the tables in arch/, which say what an architecture's common instructions compute:
//
//   {"ADDWri ADDWrs", add, 32, zero}       a + b in 32 bits, with zeros above
//
// LLVM's hooks recognize plain copies, but not `sll $4, $5, 0` on MIPS, nor spills once frame
// indices are gone. An instruction that no table lists just overwrites what it defines, which is
// always safe.
#pragma once

#include "passes/machine/values.h"

#include "llvm/ADT/ArrayRef.h"

namespace dwarfcov {

/// What an instruction computes. `a` and `b` are the first two explicit operands that it reads.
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
  /// base + index * scale + displacement
  address,
  /// Of a push or a pop, only the change to the stack pointer is followed.
  push,
  pop,
  /// Two instructions in one, between which the stack pointer is off.
  push_and_pop,
  /// A bit field of `a`, rotated right by `b`, whose top bit the third operand gives.
  unsigned_field,
  signed_field,
  /// Replaces 16 bits of `a` by `b`: the upper half, or where the third operand says.
  insert_half,
  /// The bits of `a` from `b` on, as many as the third operand and `amount` say.
  extract,
  /// a * b, if the third operand, which is added, is the zero register.
  multiply_add,

  load,
  store,
  /// These move the first two operands, or the trailing register list, at rising addresses.
  load_pair,
  store_pair,
  load_list,
  store_list,
  /// Converts a number by storing it to a temporary, which is never a slot.
  store_converted,
  /// Spills a number of any size in a format of the row's `bits`.
  store_widened,
};

struct Semantics;
struct SourceOperand;

/// Rewrites operands that an architecture encodes in its own way into plain ones, and may refine
/// its copy of the row. Returns false if the operands have no plain form.
using OperandDecoder = bool (*)(Semantics &row, llvm::MutableArrayRef<SourceOperand> operands);

struct Semantics {
  /// The names of the opcodes, separated by spaces.
  const char *names;
  Operation operation;
  /// The width of the operation, or 0 for that of an integer register.
  uint16_t bits = 0;
  Upper upper = Upper::unknown;
  OperandDecoder decode_operands = nullptr;
  /// If this is not 0, only so many bits of `a` are read, and extended by `source_upper`.
  uint8_t source_bits = 0;
  Upper source_upper = Upper::unknown;
  uint8_t amount = 0;
};

} // namespace dwarfcov
