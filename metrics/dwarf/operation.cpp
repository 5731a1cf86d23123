// The table of DWARF operations, with their operands and their effect on the stack.
#include "metrics/dwarf/operation.h"

namespace dwarfcov {

constexpr std::array<OperationInfo, 256> operation_table = [] {
  using namespace llvm::dwarf;
  using enum OperandForm;
  std::array<OperationInfo, 256> table;
  auto add = [&](std::initializer_list<uint8_t> codes, uint8_t pops, uint8_t pushes,
                 std::array<OperandForm, 2> forms = {}, uint8_t fixed_bytes = 0) {
    for (uint8_t code : codes)
      table[code] = {code, pops, pushes, forms, fixed_bytes};
  };
  add({DW_OP_addr}, 0, 1, {address});
  add({DW_OP_constu, DW_OP_addrx, DW_OP_constx}, 0, 1, {uleb});
  add({DW_OP_consts, DW_OP_fbreg}, 0, 1, {sleb});
  add({DW_OP_bregx}, 0, 1, {uleb, sleb});
  add({DW_OP_regval_type}, 0, 1, {uleb, uleb});
  add({DW_OP_const_type}, 0, 1, {uleb, short_block});
  add({DW_OP_entry_value}, 0, 1, {block});
  add({gnu_parameter_ref}, 0, 1, {fixed}, 4);
  add({gnu_variable_value}, 0, 1, {reference});
  add({DW_OP_call_frame_cfa, DW_OP_push_object_address}, 0, 1);
  add({DW_OP_deref, DW_OP_abs, DW_OP_neg, DW_OP_not, DW_OP_form_tls_address, DW_OP_stack_value}, 1,
      1);
  add({DW_OP_plus_uconst, DW_OP_convert, DW_OP_reinterpret}, 1, 1, {uleb});
  add({DW_OP_deref_size}, 1, 1, {fixed}, 1);
  add({DW_OP_deref_type}, 1, 1, {fixed, uleb}, 1);
  add({DW_OP_xderef_size}, 2, 1, {fixed}, 1);
  add({DW_OP_xderef_type}, 2, 1, {fixed, uleb}, 1);
  add({DW_OP_xderef, DW_OP_and, DW_OP_div, DW_OP_minus, DW_OP_mod, DW_OP_mul, DW_OP_or, DW_OP_plus,
       DW_OP_shl, DW_OP_shr, DW_OP_shra, DW_OP_xor, DW_OP_eq, DW_OP_ge, DW_OP_gt, DW_OP_le,
       DW_OP_lt, DW_OP_ne},
      2, 1);
  add({DW_OP_dup}, 1, 2);
  add({DW_OP_drop}, 1, 0);
  add({DW_OP_pick}, 0, 1, {fixed}, 1);
  add({DW_OP_over}, 2, 3);
  add({DW_OP_swap}, 2, 2);
  add({DW_OP_rot}, 3, 3);
  add({DW_OP_bra}, 1, 0, {signed_fixed}, 2);
  add({DW_OP_skip}, 0, 0, {signed_fixed}, 2);
  add({DW_OP_call_ref}, 0, 0, {reference});
  add({DW_OP_nop}, 0, 0);
  add({DW_OP_regx, DW_OP_piece}, 0, 0, {uleb});
  add({DW_OP_bit_piece}, 0, 0, {uleb, uleb});
  add({DW_OP_implicit_value}, 0, 0, {block});
  add({DW_OP_implicit_pointer}, 0, 0, {reference, sleb});
  add({DW_OP_WASM_location}, 0, 0, {fixed, wasm_index}, 1);

  for (uint8_t code : {DW_OP_regval_type, DW_OP_const_type, DW_OP_deref_type, DW_OP_convert,
                       DW_OP_reinterpret, DW_OP_pick, DW_OP_bra, DW_OP_skip, DW_OP_deref_size})
    table[code].is_rare = true;

  // These are the short encodings of the operations above.
  for (int index = 0; index < 32; ++index) {
    table[DW_OP_lit0 + index] = {DW_OP_constu, 0, 1, {in_opcode}};
    table[DW_OP_reg0 + index] = {DW_OP_regx, 0, 0, {in_opcode}};
    table[DW_OP_breg0 + index] = {DW_OP_bregx, 0, 1, {in_opcode, sleb}};
  }
  for (uint8_t opcode = DW_OP_const1u, bytes = 1; bytes <= 8; bytes *= 2) {
    table[opcode++] = {DW_OP_constu, 0, 1, {fixed}, bytes};
    table[opcode++] = {DW_OP_consts, 0, 1, {signed_fixed}, bytes};
  }
  table[DW_OP_call2] = {DW_OP_call_ref, 0, 0, {fixed}, 2};
  table[DW_OP_call4] = {DW_OP_call_ref, 0, 0, {fixed}, 4};

  // These are GNU's opcodes for what later became standard.
  table[DW_OP_GNU_push_tls_address] = table[DW_OP_form_tls_address];
  table[DW_OP_GNU_implicit_pointer] = table[DW_OP_implicit_pointer];
  table[DW_OP_GNU_entry_value] = table[DW_OP_entry_value];
  table[DW_OP_GNU_addr_index] = table[DW_OP_addrx];
  table[DW_OP_GNU_const_index] = table[DW_OP_constx];
  table[gnu_const_type] = table[DW_OP_const_type];
  table[gnu_regval_type] = table[DW_OP_regval_type];
  table[gnu_deref_type] = table[DW_OP_deref_type];
  table[gnu_convert] = table[DW_OP_convert];
  table[gnu_reinterpret] = table[DW_OP_reinterpret];
  table[gnu_uninit] = table[DW_OP_nop];
  return table;
}();

} // namespace dwarfcov
