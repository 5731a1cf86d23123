#include "metrics/dwarf/expression.h"

#include "metrics/dwarf/expression_check.h"
#include "metrics/dwarf/operation.h"
#include "metrics/model/entry_values.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// The operations of one piece, or of an expression without pieces.
struct Piece {
  unsigned operations = 0;
  std::optional<uint64_t> reg;
  /// The constant or register offset of the last such operation. Only a sole operation's is used.
  std::optional<int64_t> number;
  bool names_register = false;
  bool is_value = false;
  bool is_complete = false;
  bool reads_state = false;
  bool has_address = false;
  bool has_entry_value = false;

  Place place() const {
    std::optional<int64_t> sole_number = operations == 1 ? number : std::nullopt;
    if (operations == 0)
      return {};
    if (has_entry_value)
      return Place(LocationKind::entry_value, reg);
    if (names_register && operations == 1)
      return Place(LocationKind::in_register, reg);
    if (!is_value)
      return Place(LocationKind::memory, reg, sole_number);
    return reg || reads_state ? Place(LocationKind::computed, reg)
                              : Place(LocationKind::constant, {}, sole_number);
  }
};

/// An expression in pieces has the kind of the piece that is hardest to get at.
int access_difficulty(LocationKind kind) {
  return kind == LocationKind::none       ? 0
         : kind == LocationKind::constant ? 1
                                          : 1 + static_cast<int>(kind);
}

[[gnu::always_inline]] inline Operation first_operation(llvm::StringRef bytes, const Unit &unit) {
  Cursor cursor(bytes, 0, unit.little_endian);
  return cursor.at_end() ? Operation() : read_operation(cursor, unit.format);
}

std::optional<uint64_t> register_of(const Operation &operation) {
  if (operation.code == DW_OP_regx || operation.code == DW_OP_regval_type)
    return operation.operands[0];
  return std::nullopt;
}

class ExpressionReader {
public:
  ExpressionReader(llvm::StringRef bytes, const Unit &unit, const Abi &abi, RangeSet &located_bits)
      : cursor(bytes, 0, unit.little_endian), unit(unit), abi(abi), located_bits(located_bits) {}

  Expression read() {
    while (!cursor.at_end()) {
      Operation operation = read_operation(cursor, unit.format);
      look_for_faults(operation);
      if (operation.code == DW_OP_piece || operation.code == DW_OP_bit_piece)
        end_piece(operation.operands[0] * (operation.code == DW_OP_piece ? 8 : 1));
      else if (operation.code == DW_OP_stack_value)
        piece.is_value = true;
      else if (operation.code != DW_OP_nop)
        add_to_piece(operation);
    }
    if (result.has_pieces) {
      normalize(located_bits);
    } else {
      result.place = piece.place();
      result.is_static = piece.has_address && !piece.is_value && !piece.reg;
    }
    return result;
  }

  /// Whether the expression is unusual enough for check_expression, which is slow, to see it.
  bool may_have_fault() const {
    return is_unusual || (depth == 0 && piece.operations > 0 && !piece.is_complete);
  }

private:
  void look_for_faults(const Operation &operation) {
    if (operation.code == DW_OP_piece || operation.code == DW_OP_bit_piece) {
      depth = 0;
      return;
    }
    const OperationInfo &info = operation_table[operation.opcode];
    is_unusual |= piece.is_complete || depth < info.pops || info.is_rare;
    depth += info.pushes - info.pops;
    piece.is_complete = operation.code == DW_OP_regx || operation.code == DW_OP_stack_value ||
                        operation.code == DW_OP_implicit_value ||
                        operation.code == DW_OP_implicit_pointer;
  }

  void end_piece(uint64_t bits) {
    if (!std::exchange(result.has_pieces, true))
      located_bits.clear();
    Place place = std::exchange(piece, {}).place();
    if (place.kind() == LocationKind::none) {
      result.has_empty_piece = true;
    } else {
      located_bits.push_back({next_bit, next_bit + bits});
      LocationKind hardest =
          access_difficulty(place.kind()) > access_difficulty(result.place.kind())
              ? place.kind()
              : result.place.kind();
      result.place = located_bits.size() == 1 ? place : Place(hardest);
    }
    next_bit += bits;
  }

  void use_register(uint64_t number) {
    number = abi.resolve_alias(number);
    result.survival &= abi.survival_of(number);
    if (!piece.reg)
      piece.reg = number;
  }

  void add_entry_value(const Operation &inner) {
    piece.has_entry_value = true;
    piece.reg = register_of(inner);
    bool is_pointee = inner.opcode >= DW_OP_breg0 && inner.opcode <= DW_OP_breg31;
    result.needs |= piece.reg    ? argument_bit(*piece.reg)
                    : is_pointee ? pointee_argument
                                 : impossible_argument;
  }

  void add_to_piece(const Operation &operation) {
    auto [first, second] = operation.operands;
    ++piece.operations;
    switch (operation.code) {
    case DW_OP_regx:
      piece.names_register = true;
      [[fallthrough]];
    case DW_OP_regval_type:
      use_register(first);
      break;
    case DW_OP_bregx:
      use_register(first);
      piece.number = second;
      break;
    case DW_OP_fbreg:
      piece.reg = piece.reg.value_or(Place::frame_base);
      [[fallthrough]];
    case DW_OP_constu:
    case DW_OP_consts:
      piece.number = first;
      break;
    case DW_OP_entry_value:
      add_entry_value(first_operation(operation.block, unit));
      break;
    case gnu_parameter_ref:
      piece.has_entry_value = true;
      result.needs |= removed_argument;
      break;
    case DW_OP_addr:
    case DW_OP_addrx:
    case DW_OP_form_tls_address:
      piece.has_address = true;
      break;
    case DW_OP_implicit_value:
      piece.is_value = true;
      break;
    case unknown_operation:
      if (operation.opcode < DW_OP_lo_user)
        throw_corrupt("a location has an unknown operation");
      // A vendor's debugger can evaluate this, but we cannot even tell where its operands end.
      cursor.skip(cursor.remaining());
      [[fallthrough]];
    case DW_OP_implicit_pointer:
      piece.is_value = piece.reads_state = true;
      break;
    case DW_OP_deref:
    case DW_OP_deref_size:
    case DW_OP_deref_type:
    case DW_OP_xderef:
    case DW_OP_xderef_size:
    case DW_OP_xderef_type:
    case DW_OP_call_frame_cfa:
    case DW_OP_push_object_address:
    case DW_OP_call_ref:
    case gnu_variable_value:
      piece.reads_state = true;
      break;
    case DW_OP_WASM_location:
      // A relocatable global holds the base of static data. Locals are WebAssembly's registers.
      if (first != wasm_relocatable_global) {
        piece.reg = second;
        piece.names_register = true;
      }
      break;
    default:
      break;
    }
  }

  Cursor cursor;
  const Unit &unit;
  const Abi &abi;
  RangeSet &located_bits;
  Expression result;
  Piece piece;
  uint64_t next_bit = 0;
  int depth = 0;
  bool is_unusual = false;
};

} // namespace

Expression read_expression(llvm::StringRef bytes, const Unit &unit, const Abi &abi,
                           RangeSet &located_bits) {
  // Half of all locations are a single register.
  if (unsigned reg = bytes.size() == 1 ? bytes[0] - DW_OP_reg0 : 32; reg < 32)
    return {.place = Place(LocationKind::in_register, reg), .survival = abi.survival_of(reg)};
  ExpressionReader reader(bytes, unit, abi, located_bits);
  Expression expression = reader.read();
  expression.is_rejected = reader.may_have_fault() && check_expression(bytes, unit).fault;
  return expression;
}

uint64_t argument_of(llvm::StringRef bytes, const Unit &unit) {
  std::optional<uint64_t> reg = register_of(first_operation(bytes, unit));
  return reg ? argument_bit(*reg) : impossible_argument;
}

} // namespace dwarfcov
