// A DWARF expression, decoded once so that evaluating it at every instruction is cheap.
//
// Decoding also gives each operation one spelling: DW_OP_reg3 becomes DW_OP_regx 3, every constant
// becomes DW_OP_consts, and the GNU operations become the standard ones.
#pragma once

#include "verify/target.h"

#include "llvm/ADT/ArrayRef.h"

#include <functional>

namespace dwarfcov::verify {

/// DW_OP_GNU_parameter_ref: the value that the caller gave a parameter which was optimized away.
constexpr uint8_t gnu_parameter_ref = 0xfa;

/// The type of an entry on the expression stack.
struct StackType {
  enum class Encoding : uint8_t { signed_integer, unsigned_integer, floating };
  Encoding encoding = Encoding::signed_integer;
  uint8_t size_bytes = 0;

  bool operator==(const StackType &) const = default;
};

struct Operation {
  uint8_t code = 0;
  /// A register, a size, a constant, or the index of the operation to branch to.
  uint64_t operand = 0;
  int64_t offset = 0;
  StackType type = {};
  std::vector<uint8_t> block = {};
};

struct Expression {
  std::vector<Operation> operations;
  /// This is false if decoding stopped at an operation that we cannot evaluate, which is the last.
  bool supported = true;
};

/// What an expression may refer to in its unit.
struct UnitContext {
  unsigned address_bytes = 8;
  uint64_t unit_offset = 0;
  std::function<std::optional<uint64_t>(uint64_t index)> indexed_address;
  std::function<std::optional<StackType>(uint64_t die_offset)> base_type;
};

Expression decode_expression(llvm::ArrayRef<uint8_t> bytes, const UnitContext &unit);

/// Returns a text such as "DW_OP_breg rsp+16, DW_OP_deref".
std::string describe(const Expression &expression, const Target &target);

} // namespace dwarfcov::verify
