// Follows the depth of an expression's stack from operation to operation, without any values.
#include "metrics/lint/expression_check.h"

#include "metrics/dwarf/operation.h"

namespace dwarfcov::lint {
namespace {

using namespace llvm::dwarf;

class Checker {
public:
  Checker(llvm::StringRef bytes, const Unit &unit, bool in_entry_value)
      : bytes(bytes), cursor(bytes, 0, unit.little_endian), unit(unit),
        in_entry_value(in_entry_value) {}

  CheckedExpression result;

  const char *find_fault() {
    while (!cursor.at_end()) {
      Operation operation = read_operation(cursor, unit.format);
      // What a vendor's operation does to the stack is unknown, so the check ends there.
      if (operation.code == unknown_operation || operation.code == DW_OP_WASM_location)
        return operation.opcode >= DW_OP_lo_user ? nullptr : "has an unknown operation";
      if (const char *fault = apply(operation))
        return fault;
    }
    if (has_pieces && !is_piece_empty)
      return "goes on after its last piece";
    if (!is_piece_empty && !is_piece_complete && depth == 0 && is_depth_known)
      return "leaves no result";
    return branch_targets.empty() || are_branches_valid() ? nullptr : "branches to no operation";
  }

private:
  /// Few expressions branch, so those are decoded a second time to find their operations.
  bool are_branches_valid() {
    std::vector<uint64_t> starts = {0};
    for (cursor = Cursor(bytes, 0, unit.little_endian); !cursor.at_end();) {
      read_operation(cursor, unit.format);
      starts.push_back(offset());
    }
    return llvm::all_of(branch_targets,
                        [&](uint64_t target) { return llvm::binary_search(starts, target); });
  }

  uint64_t offset() const { return cursor.position() - bytes.begin(); }

  const char *apply(const Operation &operation) {
    if (operation.code == DW_OP_piece || operation.code == DW_OP_bit_piece) {
      has_pieces = is_piece_empty = true;
      is_piece_complete = false;
      depth = 0;
      return nullptr;
    }
    if (operation.code == DW_OP_nop)
      return nullptr;
    if (is_piece_complete)
      return "goes on after naming a register or a value";
    is_piece_empty = false;
    const OperationInfo &info = operation_table[operation.opcode];
    if (is_depth_known && depth < (info.code == DW_OP_pick ? operation.operands[0] + 1 : info.pops))
      return "takes more from the stack than is there";
    depth += info.pushes - info.pops;
    return check_operands(operation);
  }

  const char *check_operands(const Operation &operation) {
    auto [first, second] = operation.operands;
    switch (operation.code) {
    case DW_OP_regx:
    case DW_OP_regval_type:
      result.registers.push_back({first, {}});
      is_piece_complete = operation.code == DW_OP_regx;
      return nullptr;
    case DW_OP_bregx:
      result.registers.push_back({first, second});
      return nullptr;
    case DW_OP_fbreg:
      result.registers.push_back({RegisterUse::frame_base, first});
      return nullptr;
    case DW_OP_implicit_value:
    case DW_OP_implicit_pointer:
    case DW_OP_stack_value:
      is_piece_complete = true;
      return nullptr;
    case DW_OP_bra:
    case DW_OP_skip:
      branch_targets.push_back(offset() + first);
      [[fallthrough]];
    case DW_OP_call_ref:
      is_depth_known = false;
      return nullptr;
    case DW_OP_deref_size:
    case DW_OP_xderef_size:
      return first == 0 || first > unit.format.AddrSize
                 ? "loads no byte, or more than an address has"
                 : nullptr;
    case DW_OP_entry_value:
      if (operation.block.empty() || in_entry_value)
        return "has an entry value of nothing, or of an entry value";
      return Checker(operation.block, unit, true).find_fault();
    default:
      return nullptr;
    }
  }

  llvm::StringRef bytes;
  Cursor cursor;
  const Unit &unit;
  bool in_entry_value;

  uint64_t depth = 0;
  /// After a branch or a call, the depth of the stack depends on the values.
  bool is_depth_known = true;
  /// The last operation gave a whole location, so only a DW_OP_piece may follow.
  bool is_piece_complete = false;
  bool is_piece_empty = true;
  bool has_pieces = false;
  llvm::SmallVector<uint64_t, 2> branch_targets;
};

} // namespace

CheckedExpression check_expression(llvm::StringRef bytes, const Unit &unit) try {
  Checker checker(bytes, unit, false);
  if (const char *fault = checker.find_fault())
    return {.fault = fault};
  return std::move(checker.result);
} catch (const ReadError &) {
  return {.fault = "ends in the middle of an operation"};
}

} // namespace dwarfcov::lint
