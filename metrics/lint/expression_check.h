// Checks that a DWARF expression is well formed, and tells which registers it reads.
//
//   DW_OP_breg7 8, DW_OP_deref          reads rsp, as a base
//   DW_OP_lit1, DW_OP_plus              malformed: takes more from the stack than is there
//   DW_OP_reg3, DW_OP_deref             malformed: only a piece may follow a register
#pragma once

#include "metrics/dwarf/unit.h"

namespace dwarfcov::lint {

struct RegisterUse {
  static constexpr uint64_t frame_base = UINT64_MAX;

  uint64_t number = 0;
  /// What is added to it. Nothing if the register itself holds the value.
  std::optional<int64_t> offset;
};

struct CheckedExpression {
  /// Null if it is well formed. Otherwise it reads on from "the expression ".
  const char *fault = nullptr;
  /// Without those in entry values, which are read at another time.
  llvm::SmallVector<RegisterUse, 2> registers;
};

CheckedExpression check_expression(llvm::StringRef bytes, const Unit &unit);

} // namespace dwarfcov::lint
