// Decodes the bytes of a DWARF expression, and prints the result for reports.
#include "verify/debugger/expression.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/DataExtractor.h"

namespace dwarfcov::verify {
namespace {

using namespace llvm::dwarf;

uint8_t standard_code(uint8_t code) {
  constexpr std::pair<uint8_t, uint8_t> spellings[] = {
      {0xf2, DW_OP_implicit_pointer}, {0xf3, DW_OP_entry_value}, {0xf4, DW_OP_const_type},
      {0xf5, DW_OP_regval_type},      {0xf6, DW_OP_deref_type},  {0xf7, DW_OP_convert},
      {0xf9, DW_OP_reinterpret},      {0xfb, DW_OP_addrx},       {0xfc, DW_OP_constx}};
  for (auto [gnu, standard] : spellings)
    if (code == gnu)
      return standard;
  return code;
}

class Decoder {
public:
  Decoder(llvm::ArrayRef<uint8_t> bytes, const UnitContext &unit)
      : data(bytes, true, unit.address_bytes), unit(unit) {}

  Expression decode() {
    std::vector<uint64_t> starts;
    while (result.supported && cursor && !data.eof(cursor)) {
      starts.push_back(cursor.tell());
      result.operations.push_back(next());
    }
    starts.push_back(cursor.tell());
    if (llvm::errorToBool(cursor.takeError()))
      result.supported = false;
    for (Operation &operation : result.operations) {
      if (operation.code != DW_OP_skip && operation.code != DW_OP_bra)
        continue;
      operation.operand = llvm::find(starts, operation.operand) - starts.begin();
      result.supported &= operation.operand < starts.size();
    }
    return std::move(result);
  }

private:
  uint64_t uleb() { return data.getULEB128(cursor); }
  int64_t sleb() { return data.getSLEB128(cursor); }
  int64_t signed_bytes(unsigned size) {
    return llvm::SignExtend64(data.getUnsigned(cursor, size), size * 8);
  }
  std::vector<uint8_t> block(uint64_t size) {
    return llvm::arrayRefFromStringRef(data.getBytes(cursor, size)).vec();
  }

  template <typename T> T require(std::optional<T> value) {
    result.supported &= value.has_value();
    return value.value_or(T{});
  }

  StackType type() {
    uint64_t offset = uleb();
    if (offset == 0)
      return {.size_bytes = static_cast<uint8_t>(unit.address_bytes)};
    return require(unit.base_type(unit.unit_offset + offset));
  }

  /// Debuggers resolve the entry value of a register, and of nothing else.
  std::optional<uint64_t> entry_register() {
    std::vector<uint8_t> bytes = block(uleb());
    if (bytes.empty() || standard_code(bytes[0]) == DW_OP_entry_value)
      return std::nullopt;
    Expression inner = decode_expression(bytes, unit);
    if (inner.operations.size() != 1)
      return std::nullopt;
    const Operation &only = inner.operations[0];
    if (only.code != DW_OP_regx && only.code != DW_OP_regval_type)
      return std::nullopt;
    return only.operand;
  }

  Operation next() {
    uint8_t code = standard_code(data.getU8(cursor));
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
      return {DW_OP_consts, static_cast<uint64_t>(code - DW_OP_lit0)};
    if (code >= DW_OP_reg0 && code <= DW_OP_reg31)
      return {DW_OP_regx, static_cast<uint64_t>(code - DW_OP_reg0)};
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return {DW_OP_bregx, static_cast<uint64_t>(code - DW_OP_breg0), sleb()};
    if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
      unsigned size = 1U << (code - DW_OP_const1u) / 2;
      bool is_signed = (code - DW_OP_const1u) % 2 == 1;
      return {DW_OP_consts, is_signed ? signed_bytes(size) : data.getUnsigned(cursor, size)};
    }

    switch (code) {
    case DW_OP_addr:
      return {code, data.getAddress(cursor)};
    case DW_OP_addrx:
    case DW_OP_constx:
      return {DW_OP_addr, require(unit.indexed_address(uleb()))};
    case DW_OP_constu:
      return {DW_OP_consts, uleb()};
    case DW_OP_consts:
      return {code, static_cast<uint64_t>(sleb())};
    case DW_OP_regx:
    case DW_OP_plus_uconst:
    case DW_OP_piece:
      return {code, uleb()};
    case DW_OP_bregx:
      return {code, uleb(), sleb()};
    case DW_OP_fbreg:
      return {code, 0, sleb()};
    case DW_OP_bit_piece:
      return {code, uleb(), static_cast<int64_t>(uleb())};
    case DW_OP_pick:
    case DW_OP_deref_size:
      return {code, data.getU8(cursor)};
    case DW_OP_skip:
    case DW_OP_bra: {
      int64_t distance = signed_bytes(2);
      return {code, cursor.tell() + distance};
    }
    case DW_OP_implicit_value:
      return {.code = code, .block = block(uleb())};
    case DW_OP_implicit_pointer:
      return {code, data.getU32(cursor), sleb()};
    case DW_OP_entry_value:
      return {code, require(entry_register())};
    case gnu_parameter_ref:
      return {code, unit.unit_offset + data.getU32(cursor)};
    case DW_OP_const_type:
      return {.code = code, .type = type(), .block = block(data.getU8(cursor))};
    case DW_OP_regval_type:
      return {.code = code, .operand = uleb(), .type = type()};
    case DW_OP_deref_type:
      return {.code = code, .operand = data.getU8(cursor), .type = type()};
    case DW_OP_convert:
    case DW_OP_reinterpret:
      return {.code = code, .type = type()};
    case DW_OP_deref:
    case DW_OP_nop:
    case DW_OP_call_frame_cfa:
    case DW_OP_stack_value:
      return {code};
    default:
      // The operations of the stack, arithmetic and comparisons take no operand.
      result.supported &= code >= DW_OP_dup && code <= DW_OP_ne && code != DW_OP_xderef;
      return {code};
    }
  }

  llvm::DataExtractor data;
  llvm::DataExtractor::Cursor cursor{0};
  const UnitContext &unit;
  Expression result;
};

std::string describe(StackType type) {
  constexpr const char *prefixes[] = {"i", "u", "f"};
  return prefixes[static_cast<int>(type.encoding)] + std::to_string(type.size_bytes * 8);
}

std::string with_sign(int64_t offset) { return (offset < 0 ? "" : "+") + std::to_string(offset); }

std::string describe(const Operation &operation, const Target &target) {
  std::string name = OperationEncodingString(operation.code).str();
  std::string number = std::to_string(static_cast<int64_t>(operation.operand));
  switch (operation.code) {
  case DW_OP_regx:
    return "DW_OP_reg " + target.abi.register_name(operation.operand);
  case DW_OP_bregx:
    return "DW_OP_breg " + target.abi.register_name(operation.operand) +
           with_sign(operation.offset);
  case DW_OP_fbreg:
    return name + " " + with_sign(operation.offset);
  case DW_OP_entry_value:
    return name + "(" + target.abi.register_name(operation.operand) + ")";
  case DW_OP_regval_type:
    return name + " " + target.abi.register_name(operation.operand) + " " +
           describe(operation.type);
  case DW_OP_consts:
    return "DW_OP_const " + number;
  case DW_OP_addr:
    return name + " 0x" + llvm::utohexstr(operation.operand, true);
  case DW_OP_plus_uconst:
  case DW_OP_piece:
  case DW_OP_pick:
  case DW_OP_deref_size:
  case DW_OP_skip:
  case DW_OP_bra:
    return name + " " + number;
  case DW_OP_bit_piece:
    return name + " " + number + " " + std::to_string(operation.offset);
  case DW_OP_implicit_value:
  case DW_OP_const_type: {
    std::vector<uint8_t> digits(operation.block.rbegin(), operation.block.rend());
    return name + " 0x" + llvm::toHex(digits, true);
  }
  case DW_OP_deref_type:
  case DW_OP_convert:
  case DW_OP_reinterpret:
    return name + " " + describe(operation.type);
  case gnu_parameter_ref:
    return "DW_OP_GNU_parameter_ref";
  default:
    return name.empty() ? "DW_OP_0x" + llvm::utohexstr(operation.code, true) : name;
  }
}

} // namespace

Expression decode_expression(llvm::ArrayRef<uint8_t> bytes, const UnitContext &unit) {
  return Decoder(bytes, unit).decode();
}

std::string describe(const Expression &expression, const Target &target) {
  auto parts = llvm::map_to_vector(expression.operations,
                                   [&](const Operation &one) { return describe(one, target); });
  return llvm::join(parts, ", ");
}

} // namespace dwarfcov::verify
