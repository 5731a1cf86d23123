// Checks that a DWARF expression is well formed, and tells which registers it reads.
//
//   DW_OP_breg7 8, DW_OP_deref          reads rsp, as a base
//   DW_OP_lit1, DW_OP_plus              malformed: takes more from the stack than is there
//   DW_OP_reg3, DW_OP_deref             malformed: only a piece may follow a register
//   DW_OP_breg5 0, DW_OP_convert u8, DW_OP_lit3, DW_OP_eq    gdb: "Incompatible types on DWARF
//   stack"
#pragma once

#include "metrics/dwarf/unit.h"

namespace dwarfcov {

struct RegisterUse {
  static constexpr uint64_t frame_base = UINT64_MAX;

  uint64_t number = 0;
  /// The offset that is added to the register, or nothing if the register itself holds the value.
  std::optional<int64_t> offset;
};

struct CheckedExpression {
  /// This is null for a well-formed expression. Otherwise it completes "the expression ...".
  const char *fault = nullptr;
  /// The registers that it reads, less those in entry values, which are read at another time.
  llvm::SmallVector<RegisterUse, 2> registers;
  /// The addresses that it has as constants.
  llvm::SmallVector<uint64_t, 1> addresses;
};

CheckedExpression check_expression(llvm::StringRef bytes, const Unit &unit);

} // namespace dwarfcov
