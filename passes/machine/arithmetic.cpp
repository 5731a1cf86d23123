// Reduces the operations of the instruction tables to sums, binary operators and insertions.
#include "passes/machine/arithmetic.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

using Operand = SourceOperand;

Operand number(uint64_t constant) { return {.constant = constant}; }

std::optional<Effect> sum(Operand left, Operand right, uint64_t constant = 0) {
  if (left.is_constant() || (left.scale != 1 && !right.is_constant()))
    std::swap(left, right);
  if (left.scale != 1 && right.is_constant())
    std::swap(left, right);
  if (left.scale != 1 && !left.is_constant())
    return std::nullopt;
  return Effect{.kind = Effect::Kind::sum,
                .left = left.input,
                .right = right.input,
                .scale = right.scale,
                .constant = left.constant + right.constant + constant};
}

std::optional<Effect> binary(unsigned opcode, Operand left, Operand right) {
  if (left.is_constant() && Values::ignores_upper_bits(opcode))
    std::swap(left, right);
  if (left.constant != 0 && opcode == DW_OP_or && right.constant == 0)
    return sum(left, {});
  if (left.constant != 0 || (left.scale != 1 && !left.is_constant()) ||
      (right.scale != 1 && !right.is_constant()))
    return std::nullopt;
  // These are really copies: `or a, zero`, `or a, a` and a shift by nothing.
  bool adds_nothing = right.is_constant() && right.constant == 0;
  if ((adds_nothing && opcode != DW_OP_and && opcode != DW_OP_mul) ||
      (opcode == DW_OP_or && !left.is_constant() && left.input.cell == right.input.cell))
    return sum(left, {});
  return Effect{.kind = Effect::Kind::binary,
                .opcode = uint8_t(opcode),
                .left = left.input,
                .right = right.input,
                .constant = right.constant};
}

std::optional<Effect> bit_field(Operand source, unsigned rotation, unsigned top, unsigned bits,
                                Upper upper) {
  if (top == bits - 1)
    return binary(upper == Upper::sign ? DW_OP_shra : DW_OP_shr, source, number(rotation));
  // A plain left shift loses the bits that it would otherwise have to clear.
  if (top + 1 != rotation)
    source.input = {source.input.cell, uint8_t(top + 1), upper};
  if (rotation > top)
    return sum({}, source.times(uint64_t(1) << (bits - rotation)));
  return binary(upper == Upper::sign ? DW_OP_shra : DW_OP_shr, source, number(rotation));
}

std::optional<Effect> shift(unsigned opcode, Operand source, Operand amount, unsigned bits) {
  if (!amount.is_constant() || amount.constant >= bits)
    return std::nullopt;
  return binary(opcode, source, amount);
}

std::optional<Effect> decode_unary(const Semantics &row, Operand a) {
  switch (row.operation) {
  case Operation::move:
    return sum(a, {});
  case Operation::increment:
    return sum(a, {}, 1);
  case Operation::decrement:
    return sum(a, {}, -1);
  case Operation::negate:
    return sum({}, a.times(-1));
  case Operation::complement:
    return sum({}, a.times(-1), -1);
  case Operation::scale:
    return sum({}, a.times(uint64_t(1) << row.amount));
  default:
    return std::nullopt;
  }
}

std::optional<Effect> decode(const Semantics &row, llvm::ArrayRef<Operand> operands,
                             unsigned bits) {
  Operand a = operands[0];
  if (operands.size() == 1)
    return decode_unary(row, a);
  Operand b = operands[1];
  switch (row.operation) {
  case Operation::add:
    return sum(a, b);
  case Operation::subtract:
    return sum(a, b.times(-1));
  case Operation::reverse_subtract:
    return sum(b, a.times(-1));
  case Operation::scale_and_add:
    return sum(b, a.times(uint64_t(1) << row.amount));
  case Operation::multiply:
    return binary(DW_OP_mul, a, b);
  case Operation::bit_and:
    return binary(DW_OP_and, a, b);
  case Operation::bit_or:
    return binary(DW_OP_or, a, b);
  case Operation::bit_xor:
    return binary(DW_OP_xor, a, b);
  case Operation::shift_left:
    return shift(DW_OP_shl, a, b, bits);
  case Operation::shift_right:
    return shift(DW_OP_shr, a, b, bits);
  case Operation::shift_right_signed:
    return shift(DW_OP_shra, a, b, bits);
  case Operation::insert_half: {
    uint64_t position = row.amount ? row.amount : operands.size() > 2 ? operands[2].constant : bits;
    if (!b.is_constant() || position >= bits)
      return std::nullopt;
    return Effect{.kind = Effect::Kind::insertion,
                  .left = a.input,
                  .scale = uint64_t(0xffff) << position,
                  .constant = (b.constant & 0xffff) << position};
  }
  case Operation::extract: {
    uint64_t end = operands.size() > 2 ? b.constant + operands[2].constant + row.amount : 0;
    if (end <= b.constant || end > bits)
      return std::nullopt;
    return bit_field(a, b.constant, end - 1, bits, Upper::zero);
  }
  case Operation::multiply_add:
    if (operands.size() < 3 || !operands[2].is_constant())
      return std::nullopt;
    return binary(DW_OP_mul, a, b);
  case Operation::address:
    if (operands.size() < 4)
      return std::nullopt;
    return sum(a, operands[2].times(b.constant), operands[3].constant);
  case Operation::unsigned_field:
  case Operation::signed_field:
    return bit_field(a, b.constant, operands[2].constant, bits,
                     row.operation == Operation::signed_field ? Upper::sign : Upper::zero);
  default:
    return decode_unary(row, a);
  }
}

} // namespace

std::optional<Effect> decode_arithmetic(const llvm::MachineInstr &instruction, Semantics row,
                                        const Cells &cells, Target &target) {
  // We collect the operands up to the first that we cannot read.
  llvm::SmallVector<Operand, 6> operands;
  for (const llvm::MachineOperand &operand : instruction.explicit_operands()) {
    if (operand.isImm()) {
      operands.push_back(number(operand.getImm()));
      continue;
    }
    if (!operand.isReg())
      break;
    // Thumb lists the flags that it may set before its sources.
    if (operand.isDef() ||
        (!operand.getReg() && operands.empty() && row.operation != Operation::address))
      continue;
    if (!operand.getReg() || target.shape(operand.getReg()).is_zero)
      operands.push_back(number(0));
    else if (Cell cell = cells.of_register(operand.getReg()); cell != none)
      operands.push_back({.input = {cell}});
    else
      break;
  }
  if (operands.empty() || (row.decode_operands && !row.decode_operands(row, operands)))
    return std::nullopt;
  operands[0].input.bits = row.source_bits;
  operands[0].input.upper = row.source_upper;

  unsigned bits = row.bits ? row.bits : target.word_bits;
  std::optional<Effect> effect = decode(row, operands, bits);
  if (!effect)
    return std::nullopt;
  effect->cell = cells.of_register(instruction.getOperand(0).getReg());
  effect->bits = bits;
  effect->upper = row.upper;
  if (bits > target.word_bits && !effect->copied_bits())
    return std::nullopt;
  return effect;
}

} // namespace dwarfcov
