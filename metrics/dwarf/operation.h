// Decodes the operations of a DWARF expression, for the reader, `lint` and the dwarfdump
// statistics.
//
// DWARF has several encodings for many operations. Each comes out as the most general standard one:
//
//   DW_OP_lit5                 ->  DW_OP_constu 5
//   DW_OP_breg7 8              ->  DW_OP_bregx 7 8
//   DW_OP_GNU_entry_value ...  ->  DW_OP_entry_value ...
#pragma once

#include "metrics/object/cursor.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/MathExtras.h"

#include <array>

namespace dwarfcov {

/// GNU's operations from before DWARF 5, which LLVM has no names for.
enum GnuOpcode : uint8_t {
  gnu_uninit = 0xf0,
  gnu_const_type = 0xf4,
  gnu_regval_type = 0xf5,
  gnu_deref_type = 0xf6,
  gnu_convert = 0xf7,
  gnu_reinterpret = 0xf9,
  gnu_parameter_ref = 0xfa,
  gnu_variable_value = 0xfd,
};

/// The code of an operation that the table lacks. Nothing after it can be decoded, since the length
/// of its operands is unknown.
constexpr uint8_t unknown_operation = 0;

enum class OperandForm : uint8_t {
  none,
  /// The opcode is one of a run of 32, and its place in the run is the operand.
  in_opcode,
  uleb,
  sleb,
  /// These two have `OperationInfo::fixed_bytes` bytes.
  fixed,
  signed_fixed,
  address,
  reference,
  /// These two are a length, as a ULEB128 number or as one byte, and then that many bytes.
  block,
  short_block,
  /// The index has four bytes if the first operand says that it is relocatable, or else is a
  /// ULEB128.
  wasm_index,
};

struct OperationInfo {
  uint8_t code = unknown_operation;
  /// How many entries the operation takes from the stack, and how many it puts there.
  uint8_t pops = 0, pushes = 0;
  std::array<OperandForm, 2> forms = {};
  uint8_t fixed_bytes = 0;
  /// Whether it takes more than the depth of the stack to tell if the operation is in order.
  bool is_rare = false;
};

/// The table is indexed by opcode.
extern const std::array<OperationInfo, 256> operation_table;

/// The first operand of a DW_OP_WASM_location that names a relocatable global.
constexpr uint64_t wasm_relocatable_global = 3;

struct Operation {
  /// The opcode as it is stored, and the general operation that it stands for.
  uint8_t opcode = 0, code = unknown_operation;
  /// Signed operands are in two's complement.
  std::array<uint64_t, 2> operands = {};
  llvm::StringRef block;
};

/// Throws if the expression ends in the middle of the operation.
[[gnu::always_inline]] inline Operation read_operation(Cursor &cursor,
                                                       llvm::dwarf::FormParams format) {
  Operation operation = {.opcode = cursor.byte()};
  const OperationInfo &info = operation_table[operation.opcode];
  operation.code = info.code;
  auto read_operand = [&](OperandForm form) __attribute__((always_inline)) -> uint64_t {
    switch (form) {
    case OperandForm::in_opcode:
      return (operation.opcode - llvm::dwarf::DW_OP_lit0) % 32;
    case OperandForm::uleb:
      return cursor.uleb();
    case OperandForm::sleb:
      return cursor.sleb();
    case OperandForm::fixed:
      return cursor.fixed(info.fixed_bytes);
    case OperandForm::signed_fixed:
      return llvm::SignExtend64(cursor.fixed(info.fixed_bytes), 8 * info.fixed_bytes);
    case OperandForm::address:
      return cursor.fixed(format.AddrSize);
    case OperandForm::reference:
      return cursor.fixed(format.getRefAddrByteSize());
    case OperandForm::block:
    case OperandForm::short_block:
      operation.block = cursor.bytes(form == OperandForm::block ? cursor.uleb() : cursor.byte());
      return operation.block.size();
    case OperandForm::wasm_index:
      return operation.operands[0] == wasm_relocatable_global ? cursor.fixed(4) : cursor.uleb();
    case OperandForm::none:
      break;
    }
    return 0;
  };
  if (info.forms[0] != OperandForm::none)
    operation.operands[0] = read_operand(info.forms[0]);
  if (info.forms[1] != OperandForm::none)
    operation.operands[1] = read_operand(info.forms[1]);
  return operation;
}

} // namespace dwarfcov
