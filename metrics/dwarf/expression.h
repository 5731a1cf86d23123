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

/// Remembers the short expressions of one unit. A few dozen of them make up most of its locations.
class ExpressionCache {
public:
  ExpressionCache(const Unit &unit, const Abi &abi) : unit(unit), abi(abi) {}

  /// Works like read_expression.
  Expression read(llvm::StringRef bytes, RangeSet &located_bits) {
    size_t size = bytes.size();
    if (size == 0 || size > 8)
      return read_expression(bytes, unit, abi, located_bits);
    // These reads overlap, and between them take in every byte.
    using llvm::support::endian::read32le;
    const uint8_t *at = bytes.bytes_begin();
    uint64_t key = size < 4 ? at[0] | at[size / 2] << 8 | at[size - 1] << 16
                            : read32le(at) | uint64_t{read32le(at + size - 4)} << 32;
    size_t index = key * 0x9e3779b97f4a7c15 >> 56;
    Known &known = cells[index];
    if (sizes[index] != size || known.key != key) {
      known = {key, read_expression(bytes, unit, abi, located_bits)};
      sizes[index] = known.expression.has_pieces ? 0 : size;
    }
    return known.expression;
  }

private:
  struct Known {
    uint64_t key = 0;
    Expression expression;
  };

  const Unit &unit;
  const Abi &abi;
  /// The size of each cell's expression, or 0 if the cell is not to be used.
  std::array<uint8_t, 256> sizes = {};
  std::array<Known, 256> cells;
};

/// Returns the argument bit of the register that the location of a call site's parameter names.
uint64_t argument_of(llvm::StringRef bytes, const Unit &unit);

} // namespace dwarfcov
