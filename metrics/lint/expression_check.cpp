#include "metrics/lint/expression_check.h"

namespace dwarfcov::lint {
namespace {

using namespace llvm::dwarf;

/// What an operation does, as far as its form matters.
struct Shape {
  /// A letter for each operand: a size in bytes, (a)ddress, (r)eference, (u)nsigned or (s)igned
  /// LEB128, or a block whose size is a LEB128 (b) or a byte (B). Null for an unknown operation.
  const char *operands = nullptr;
  uint8_t pops = 0;
  uint8_t pushes = 0;
  /// It describes a whole place, so that only a piece may follow.
  bool is_final = false;
};

constexpr std::array<Shape, 256> shapes = [] {
  std::array<Shape, 256> all;
  auto set = [&](std::initializer_list<int> codes, Shape shape) {
    for (int code : codes)
      all[code] = shape;
  };
  for (int index = 0; index < 32; ++index) {
    all[DW_OP_lit0 + index] = {"", 0, 1};
    all[DW_OP_reg0 + index] = {"", 0, 0, true};
    all[DW_OP_breg0 + index] = {"s", 0, 1};
  }
  // The numbers are GNU's operations from before DWARF 5, which LLVM has no names for.
  set({DW_OP_addr}, {"a", 0, 1});
  set({DW_OP_const1u, DW_OP_const1s, DW_OP_pick}, {"1", 0, 1});
  set({DW_OP_const2u, DW_OP_const2s}, {"2", 0, 1});
  set({DW_OP_const4u, DW_OP_const4s, 0xfa}, {"4", 0, 1});
  set({DW_OP_const8u, DW_OP_const8s}, {"8", 0, 1});
  set({DW_OP_constu, DW_OP_addrx, DW_OP_constx, DW_OP_GNU_addr_index, DW_OP_GNU_const_index},
      {"u", 0, 1});
  set({DW_OP_consts, DW_OP_fbreg}, {"s", 0, 1});
  set({DW_OP_bregx}, {"us", 0, 1});
  set({DW_OP_regval_type, 0xf5}, {"uu", 0, 1});
  set({DW_OP_const_type, 0xf4}, {"uB", 0, 1});
  set({DW_OP_entry_value, DW_OP_GNU_entry_value}, {"b", 0, 1});
  set({0xfd}, {"r", 0, 1});
  set({DW_OP_call_frame_cfa, DW_OP_push_object_address}, {"", 0, 1});
  set({DW_OP_deref, DW_OP_abs, DW_OP_neg, DW_OP_not, DW_OP_form_tls_address,
       DW_OP_GNU_push_tls_address},
      {"", 1, 1});
  set({DW_OP_plus_uconst, DW_OP_convert, DW_OP_reinterpret, 0xf7, 0xf9}, {"u", 1, 1});
  set({DW_OP_deref_size}, {"1", 1, 1});
  set({DW_OP_deref_type, 0xf6}, {"1u", 1, 1});
  set({DW_OP_xderef_size}, {"1", 2, 1});
  set({DW_OP_xderef_type}, {"1u", 2, 1});
  set({DW_OP_xderef, DW_OP_and, DW_OP_div, DW_OP_minus, DW_OP_mod, DW_OP_mul, DW_OP_or, DW_OP_plus,
       DW_OP_shl, DW_OP_shr, DW_OP_shra, DW_OP_xor, DW_OP_eq, DW_OP_ge, DW_OP_gt, DW_OP_le,
       DW_OP_lt, DW_OP_ne},
      {"", 2, 1});
  set({DW_OP_dup}, {"", 1, 2});
  set({DW_OP_drop}, {"", 1, 0});
  set({DW_OP_over}, {"", 2, 3});
  set({DW_OP_swap}, {"", 2, 2});
  set({DW_OP_rot}, {"", 3, 3});
  set({DW_OP_bra}, {"2", 1, 0});
  set({DW_OP_skip, DW_OP_call2}, {"2"});
  set({DW_OP_call4}, {"4"});
  set({DW_OP_call_ref}, {"r"});
  set({DW_OP_nop, 0xf0}, {""});
  set({DW_OP_piece}, {"u"});
  set({DW_OP_bit_piece}, {"uu"});
  set({DW_OP_regx}, {"u", 0, 0, true});
  set({DW_OP_implicit_value}, {"b", 0, 0, true});
  set({DW_OP_implicit_pointer, 0xf2}, {"rs", 0, 0, true});
  set({DW_OP_stack_value}, {"", 1, 1, true});
  return all;
}();

class Checker {
public:
  Checker(llvm::StringRef bytes, const Unit &unit, bool in_entry_value)
      : bytes(bytes), cursor(bytes, 0, unit.little_endian), unit(unit),
        in_entry_value(in_entry_value) {}

  CheckedExpression result;

  const char *find_fault() {
    while (!cursor.at_end()) {
      uint8_t code = cursor.byte();
      if (!shapes[code].operands)
        // We cannot even tell where the operands of a vendor's operation end.
        return code >= DW_OP_lo_user ? nullptr : "has an unknown operation";
      read_operands(shapes[code].operands);
      if (const char *fault = apply(code, shapes[code]))
        return fault;
    }
    if (has_pieces && !is_piece_empty)
      return "goes on after its last piece";
    if (!is_piece_empty && !is_described && depth == 0 && is_depth_known)
      return "leaves no result";
    return branch_targets.empty() || branches_land() ? nullptr : "branches to no operation";
  }

private:
  /// Few expressions branch, so those are decoded a second time to find their operations.
  bool branches_land() {
    std::vector<uint64_t> starts = {0};
    for (cursor = Cursor(bytes, 0, unit.little_endian); !cursor.at_end();) {
      read_operands(shapes[cursor.byte()].operands);
      starts.push_back(offset());
    }
    return llvm::all_of(branch_targets,
                        [&](uint64_t target) { return llvm::binary_search(starts, target); });
  }

  uint64_t offset() const { return cursor.position() - bytes.begin(); }

  void read_operands(const char *letters) {
    for (uint64_t *operand = operands.data(); *letters; ++letters, ++operand) {
      if (*letters == 'b' || *letters == 'B')
        block = cursor.bytes(*letters == 'b' ? cursor.uleb() : cursor.byte());
      else if (*letters == 'u')
        *operand = cursor.uleb();
      else if (*letters == 's')
        *operand = cursor.sleb();
      else
        *operand = cursor.fixed(*letters == 'a'   ? unit.format.AddrSize
                                : *letters == 'r' ? unit.format.getRefAddrByteSize()
                                                  : *letters - '0');
    }
  }

  const char *apply(uint8_t code, const Shape &shape) {
    if (code == DW_OP_piece || code == DW_OP_bit_piece) {
      has_pieces = is_piece_empty = true;
      is_described = false;
      depth = 0;
      return nullptr;
    }
    if (code == DW_OP_nop || code == 0xf0)
      return nullptr;
    if (is_described)
      return "goes on after naming a register or a value";
    is_piece_empty = false;
    is_described = shape.is_final;
    if (is_depth_known && depth < (code == DW_OP_pick ? operands[0] + 1 : shape.pops))
      return "takes more from the stack than is there";
    depth += shape.pushes - shape.pops;
    note_register(code);
    return check_operands(code);
  }

  void note_register(uint8_t code) {
    if (code >= DW_OP_reg0 && code <= DW_OP_reg31)
      result.registers.push_back({uint64_t{code} - DW_OP_reg0, {}});
    else if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      result.registers.push_back({uint64_t{code} - DW_OP_breg0, operands[0]});
    else if (code == DW_OP_regx || code == DW_OP_regval_type || code == 0xf5)
      result.registers.push_back({operands[0], {}});
    else if (code == DW_OP_bregx)
      result.registers.push_back({operands[0], operands[1]});
    else if (code == DW_OP_fbreg)
      result.registers.push_back({RegisterUse::frame_base, operands[0]});
  }

  const char *check_operands(uint8_t code) {
    switch (code) {
    case DW_OP_bra:
    case DW_OP_skip:
      branch_targets.push_back(offset() + static_cast<int16_t>(operands[0]));
      [[fallthrough]];
    case DW_OP_call2:
    case DW_OP_call4:
    case DW_OP_call_ref:
      is_depth_known = false;
      return nullptr;
    case DW_OP_deref_size:
    case DW_OP_xderef_size:
      return operands[0] == 0 || operands[0] > unit.format.AddrSize
                 ? "loads no byte, or more than an address has"
                 : nullptr;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
      if (block.empty() || in_entry_value)
        return "has an entry value of nothing, or of an entry value";
      return Checker(block, unit, true).find_fault();
    default:
      return nullptr;
    }
  }

  llvm::StringRef bytes;
  Cursor cursor;
  const Unit &unit;
  bool in_entry_value;
  std::array<uint64_t, 2> operands = {};
  llvm::StringRef block;

  uint64_t depth = 0;
  /// After a branch or a call it depends on the values.
  bool is_depth_known = true;
  bool is_described = false;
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
} catch (const Unreadable &) {
  return {.fault = "ends in the middle of an operation"};
}

} // namespace dwarfcov::lint
