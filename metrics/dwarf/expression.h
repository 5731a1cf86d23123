// What kind of location a DWARF expression gives, found without evaluating it.
//
//   DW_OP_breg7 8                                  memory, [rsp+8]
//   DW_OP_entry_value(DW_OP_reg5) DW_OP_stack_value  an entry value that needs rdi
//   DW_OP_piece 4 DW_OP_reg3 DW_OP_piece 4           rbx, for bits 32 to 64 only
#pragma once

#include "metrics/abi/abi.h"
#include "metrics/dwarf/unit.h"
#include "metrics/model/place.h"
#include "metrics/model/ranges.h"

namespace dwarfcov {

struct Expression {
  /// Of kind none if the expression is empty. Never partial: that depends on the variable's type.
  Place place;
  /// The argument bits of its entry values.
  uint64_t needs = 0;
  /// It reads no register that a callee may overwrite.
  bool survives_calls = true;
  /// It gives an address that is fixed at link time, or a thread-local one.
  bool is_static = false;
  bool has_pieces = false;
  bool has_empty_piece = false;
};

/// If the expression has pieces, `located_bits` becomes the bits that they give a location.
Expression read_expression(llvm::StringRef bytes, const Unit &unit, const Abi &abi,
                           RangeSet &located_bits);

/// The argument bit of the register that `bytes` names, as a call site's parameter or an entry
/// value does.
uint64_t argument_of(llvm::StringRef bytes, const Unit &unit);

} // namespace dwarfcov
