// Follows the types on an expression's stack from operation to operation, without any values.
#include "metrics/dwarf/expression_check.h"

#include "metrics/dwarf/operation.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// What gdb tells types on the stack apart by. A size of 0 stands for a type that we do not know.
struct StackType {
  uint64_t encoding = 0;
  uint64_t size_bytes = 0;

  bool conflicts_with(StackType other) const {
    return size_bytes && other.size_bytes &&
           (encoding != other.encoding || size_bytes != other.size_bytes);
  }
};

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
    if (!is_piece_empty && !is_piece_complete && stack.empty() && is_depth_known)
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
      stack.clear();
      return nullptr;
    }
    if (operation.code == DW_OP_nop)
      return nullptr;
    if (is_piece_complete)
      return "goes on after naming a register or a value";
    is_piece_empty = false;
    const OperationInfo &info = operation_table[operation.opcode];
    if (is_depth_known) {
      if (info.code == DW_OP_pick ? stack.size() <= operation.operands[0]
                                  : stack.size() < info.pops)
        return "takes more from the stack than is there";
      if (const char *fault = apply_to_types(operation, info))
        return fault;
    }
    return check_operands(operation);
  }

  /// An offset of 0 stands for the generic type, which gdb takes to be a signed address.
  StackType type_at(uint64_t offset) const {
    if (offset == 0)
      return {DW_ATE_signed, unit.format.AddrSize};
    if (offset >= uint64_t(unit.end - unit.begin))
      return {};
    Entry type({&unit, unit.begin + offset});
    uint64_t encoding = type.number(DW_AT_encoding);
    return {encoding == DW_ATE_signed_char     ? uint64_t{DW_ATE_signed}
            : encoding == DW_ATE_unsigned_char ? uint64_t{DW_ATE_unsigned}
                                               : encoding,
            type.number(DW_AT_byte_size)};
  }

  StackType type_of_result(const Operation &operation) const {
    switch (operation.code) {
    case DW_OP_convert:
    case DW_OP_reinterpret:
    case DW_OP_const_type:
      return type_at(operation.operands[0]);
    case DW_OP_regval_type:
    case DW_OP_deref_type:
    case DW_OP_xderef_type:
      return type_at(operation.operands[1]);
    case DW_OP_entry_value:
      return operation.block.size() == 1 ? type_at(0) : StackType();
    case gnu_parameter_ref:
    case gnu_variable_value:
      return {};
    default:
      bool is_arithmetic = operation.code >= DW_OP_abs && operation.code <= DW_OP_xor;
      return is_arithmetic ? stack.back() : type_at(0);
    }
  }

  const char *apply_to_types(const Operation &operation, const OperationInfo &info) {
    if (llvm::is_contained({DW_OP_dup, DW_OP_over, DW_OP_pick}, operation.code)) {
      uint64_t depth = operation.code == DW_OP_over ? 1 : operation.operands[0];
      stack.push_back(StackType(stack[stack.size() - 1 - depth]));
    } else if (operation.code == DW_OP_swap || operation.code == DW_OP_rot) {
      std::rotate(stack.end() - info.pops, stack.end() - 1, stack.end());
    } else {
      bool is_binary = info.pops == 2 && operation.code >= DW_OP_abs && operation.code <= DW_OP_ne;
      if (is_binary && stack.back().conflicts_with(stack.end()[-2]))
        return "combines values of different types, which gdb rejects";
      StackType type = type_of_result(operation);
      stack.pop_back_n(info.pops);
      stack.append(info.pushes, type);
    }
    return nullptr;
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
    case DW_OP_addr:
      result.addresses.push_back(first);
      return nullptr;
    case DW_OP_addrx:
      result.addresses.push_back(unit.indexed_address(first));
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

  llvm::SmallVector<StackType, 4> stack;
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

} // namespace dwarfcov
