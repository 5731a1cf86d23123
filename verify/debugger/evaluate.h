// Reads a variable through its location, as a debugger does.
//
//   DW_OP_reg rbx, DW_OP_piece 4, DW_OP_piece 4  ->  the low four bytes, and four unknown ones
//
// Where a debugger would print an error or <optimized out>, the bits stay unknown. In a caller's
// frame, a register that the call has overwritten is read all the same, as gdb does.
#pragma once

#include "verify/debugger/frame.h"

#include "llvm/ADT/SmallVector.h"

namespace dwarfcov::verify {

struct Reading {
  llvm::SmallVector<uint8_t, 16> bytes;
  /// A mask of the bits in `bytes` that could be read.
  llvm::SmallVector<uint8_t, 16> known;
  /// Whether some bits came from memory that the location names as the variable's own.
  bool in_memory = false;
  /// The variable's address, if all of it is in one place in memory.
  std::optional<uint64_t> address;

  /// Returns nothing unless every bit of the field is known.
  std::optional<uint64_t> value_of(const Field &field) const;
};

uint64_t extract_field(llvm::ArrayRef<uint8_t> bytes, const Field &field);

/// `info` supplies frame bases and call sites; it may be of any build with the frame's code.
Reading read_variable(const Expression &location, const TypeLayout &type, Frame &frame,
                      const DebugInfo &info);

/// The evaluation starts with the canonical frame address `cfa` on the stack, if one is given.
std::optional<uint64_t> evaluate_unwind_expression(const Expression &expression, Frame &frame,
                                                   std::optional<uint64_t> cfa);

} // namespace dwarfcov::verify
