#include "metrics/dwarf/expression.h"

#include "metrics/model/entry_values.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// GNU's operations from before DWARF 5, which LLVM has no names for.
enum GnuOperation : uint8_t {
  gnu_uninit = 0xf0,
  gnu_implicit_pointer = 0xf2,
  gnu_const_type = 0xf4,
  gnu_regval_type = 0xf5,
  gnu_deref_type = 0xf6,
  gnu_convert = 0xf7,
  gnu_reinterpret = 0xf9,
  gnu_parameter_ref = 0xfa,
  gnu_variable_value = 0xfd,
};

/// The operations of one piece, or of an expression without pieces.
struct Piece {
  unsigned operations = 0;
  std::optional<uint64_t> reg;
  /// What the first operation pushed, or added to its register.
  std::optional<int64_t> number;
  bool names_register = false;
  bool is_value = false;
  bool reads_state = false;
  bool has_address = false;
  bool has_entry_value = false;

  Place place() const {
    std::optional<int64_t> sole_number = operations == 1 ? number : std::nullopt;
    if (operations == 0)
      return {};
    if (has_entry_value)
      return Place(Kind::entry_value, reg);
    if (names_register && operations == 1)
      return Place(Kind::in_register, reg);
    if (!is_value)
      return Place(Kind::memory, reg, sole_number);
    return reg || reads_state ? Place(Kind::computed, reg) : Place(Kind::constant, {}, sole_number);
  }
};

/// An expression in pieces has the kind of the piece that is hardest to get at.
int hardness(Kind kind) {
  return kind == Kind::none ? 0 : kind == Kind::constant ? 1 : 1 + static_cast<int>(kind);
}

std::optional<uint64_t> register_of(Cursor &cursor) {
  uint8_t code = cursor.at_end() ? 0 : cursor.byte();
  if (code >= DW_OP_reg0 && code <= DW_OP_reg31)
    return code - DW_OP_reg0;
  if (code == DW_OP_regx || code == DW_OP_regval_type || code == gnu_regval_type)
    return cursor.uleb();
  return std::nullopt;
}

class ExpressionReader {
public:
  ExpressionReader(llvm::StringRef bytes, const Unit &unit, const Abi &abi, RangeSet &located_bits)
      : cursor(bytes, 0, unit.little_endian), unit(unit), abi(abi), located_bits(located_bits) {}

  Expression read() {
    while (!cursor.at_end()) {
      uint8_t code = cursor.byte();
      if (code == DW_OP_piece || code == DW_OP_bit_piece) {
        end_piece(code == DW_OP_piece ? cursor.uleb() * 8 : cursor.uleb());
        if (code == DW_OP_bit_piece)
          cursor.uleb();
      } else if (code == DW_OP_stack_value) {
        piece.is_value = true;
      } else if (code != gnu_uninit && code != DW_OP_nop) {
        ++piece.operations;
        read_operation(code);
      }
    }
    if (result.has_pieces) {
      normalize(located_bits);
    } else {
      result.place = piece.place();
      result.is_static = piece.has_address && !piece.is_value && !piece.reg;
    }
    return result;
  }

private:
  void end_piece(uint64_t bits) {
    if (!std::exchange(result.has_pieces, true))
      located_bits.clear();
    Place place = std::exchange(piece, {}).place();
    if (place.kind() == Kind::none) {
      result.has_empty_piece = true;
    } else {
      located_bits.push_back({next_bit, next_bit + bits});
      Kind hardest = hardness(place.kind()) > hardness(result.place.kind()) ? place.kind()
                                                                            : result.place.kind();
      result.place = located_bits.size() == 1 ? place : Place(hardest);
    }
    next_bit += bits;
  }

  void use_register(uint64_t number) {
    number = abi.resolve_alias(number);
    result.survives_calls &= abi.counts_as_preserved(number);
    if (!piece.reg)
      piece.reg = number;
  }

  void read_entry_value() {
    llvm::StringRef inner = cursor.bytes(cursor.uleb());
    piece.has_entry_value = true;
    Cursor named(inner, 0, true);
    piece.reg = register_of(named);
    bool is_pointee = !piece.reg && !inner.empty() && uint8_t(inner[0]) >= DW_OP_breg0 &&
                      uint8_t(inner[0]) <= DW_OP_breg31;
    result.needs |= is_pointee ? pointee_argument : argument_of(inner);
  }

  void read_operation(uint8_t code) {
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
      piece.number = code - DW_OP_lit0;
    } else if ((code >= DW_OP_reg0 && code <= DW_OP_reg31) || code == DW_OP_regx) {
      use_register(code == DW_OP_regx ? cursor.uleb() : code - DW_OP_reg0);
      piece.names_register = true;
    } else if ((code >= DW_OP_breg0 && code <= DW_OP_breg31) || code == DW_OP_bregx) {
      use_register(code == DW_OP_bregx ? cursor.uleb() : code - DW_OP_breg0);
      piece.number = cursor.sleb();
    } else if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
      unsigned size = 1 << (code - DW_OP_const1u) / 2;
      uint64_t value = cursor.fixed(size);
      piece.number = (code - DW_OP_const1u) % 2 ? llvm::SignExtend64(value, size * 8) : value;
    } else {
      read_other_operation(code);
    }
  }

  void read_other_operation(uint8_t code) {
    switch (code) {
    case DW_OP_fbreg:
      piece.reg = piece.reg.value_or(Place::frame_base);
      piece.number = cursor.sleb();
      break;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
      read_entry_value();
      break;
    case gnu_parameter_ref:
      cursor.skip(4);
      piece.has_entry_value = true;
      result.needs |= removed_argument;
      break;
    case DW_OP_constu:
      piece.number = cursor.uleb();
      break;
    case DW_OP_consts:
      piece.number = cursor.sleb();
      break;
    case DW_OP_addr:
      cursor.skip(unit.format.AddrSize);
      piece.has_address = true;
      break;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
      cursor.uleb();
      [[fallthrough]];
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
      piece.has_address = true;
      break;
    case DW_OP_implicit_value:
      cursor.skip(cursor.uleb());
      piece.is_value = true;
      break;
    case DW_OP_implicit_pointer:
    case gnu_implicit_pointer:
      cursor.skip(unit.format.getRefAddrByteSize());
      cursor.sleb();
      piece.is_value = piece.reads_state = true;
      break;
    case DW_OP_regval_type:
    case gnu_regval_type:
      use_register(cursor.uleb());
      cursor.uleb();
      break;
    case DW_OP_const_type:
    case gnu_const_type:
      cursor.uleb();
      cursor.skip(cursor.byte());
      break;
    case DW_OP_deref_type:
    case DW_OP_xderef_type:
    case gnu_deref_type:
      cursor.skip(1);
      cursor.uleb();
      piece.reads_state = true;
      break;
    case DW_OP_deref_size:
    case DW_OP_xderef_size:
      cursor.skip(1);
      [[fallthrough]];
    case DW_OP_deref:
    case DW_OP_xderef:
    case DW_OP_call_frame_cfa:
    case DW_OP_push_object_address:
      piece.reads_state = true;
      break;
    case DW_OP_call2:
    case DW_OP_call4:
    case DW_OP_call_ref:
    case gnu_variable_value:
      cursor.skip(code == DW_OP_call2   ? 2
                  : code == DW_OP_call4 ? 4
                                        : unit.format.getRefAddrByteSize());
      piece.reads_state = true;
      break;
    case DW_OP_plus_uconst:
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
    case DW_OP_convert:
    case DW_OP_reinterpret:
    case gnu_convert:
    case gnu_reinterpret:
      cursor.uleb();
      break;
    case DW_OP_pick:
      cursor.skip(1);
      break;
    case DW_OP_bra:
    case DW_OP_skip:
      cursor.skip(2);
      break;
    case DW_OP_WASM_location:
      // A relocatable global holds the base of static data. Locals are WebAssembly's registers.
      if (cursor.byte() == 3) {
        cursor.skip(4);
      } else {
        piece.reg = cursor.uleb();
        piece.names_register = true;
      }
      break;
    default:
      read_unknown_operation(code);
    }
  }

  void read_unknown_operation(uint8_t code) {
    // What is left in this span takes no operands: arithmetic, comparisons and stack shuffles.
    if (code >= DW_OP_dup && code <= DW_OP_ne)
      return;
    if (code < DW_OP_lo_user)
      corrupt("a location has an unknown operation");
    // A vendor's debugger can evaluate this, but we cannot even tell where its operands end.
    cursor.skip(cursor.remaining());
    piece.is_value = piece.reads_state = true;
  }

  Cursor cursor;
  const Unit &unit;
  const Abi &abi;
  RangeSet &located_bits;
  Expression result;
  Piece piece;
  uint64_t next_bit = 0;
};

} // namespace

Expression read_expression(llvm::StringRef bytes, const Unit &unit, const Abi &abi,
                           RangeSet &located_bits) {
  // Half of all locations are a single register.
  if (unsigned reg = bytes.size() == 1 ? bytes[0] - DW_OP_reg0 : 32; reg < 32)
    return {.place = Place(Kind::in_register, reg), .survives_calls = abi.counts_as_preserved(reg)};
  return ExpressionReader(bytes, unit, abi, located_bits).read();
}

uint64_t argument_of(llvm::StringRef bytes) {
  Cursor cursor(bytes, 0, true);
  std::optional<uint64_t> reg = register_of(cursor);
  return reg ? argument_bit(*reg) : impossible_argument;
}

} // namespace dwarfcov
