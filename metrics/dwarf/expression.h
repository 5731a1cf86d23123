// Classifies the location that a DWARF expression gives, without evaluating it.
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
  /// The kind is none for an empty expression. It is never partial, which depends on the type.
  Place place;
  /// The arguments that the expression's entry values need, as in Arguments::registers.
  uint64_t needs = 0;
  /// The calls that all its registers outlast.
  Survival survival = all_calls;
  /// gdb cannot evaluate the expression.
  bool is_rejected = false;
  /// The expression gives an address that is fixed at link time, or a thread-local one.
  bool is_static = false;
  bool has_pieces = false;
  bool has_empty_piece = false;
};

/// If the expression has pieces, `located_bits` becomes the bits that they give a location.
Expression read_expression(llvm::StringRef bytes, const Unit &unit, const Abi &abi,
                           RangeSet &located_bits);

/// Returns the argument bit of the register that the location of a call site's parameter names.
uint64_t argument_of(llvm::StringRef bytes, const Unit &unit);

} // namespace dwarfcov
