// Simplifies each computation to a canonical form before interning it.
#include "passes/machine/values.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/MathExtras.h"

namespace dwarfcov {

using namespace llvm::dwarf;
using Kind = Definition::Kind;

Value Values::add(Definition definition) {
  Value value = definitions.size();
  definition.core = definition.kind == Kind::extension ? core(definition.left) : value;
  definitions.push_back(definition);
  return value;
}

Term Values::intern(const Definition &definition, unsigned site) {
  uint64_t shape = uint64_t(site) << 32 | uint64_t(definition.bits) << 16 |
                   uint64_t(definition.opcode) << 8 | uint64_t(definition.upper) << 4 |
                   uint64_t(definition.kind);
  uint64_t operands = uint64_t(definition.left.value) << 32 | definition.right.value;
  auto [entry, is_new] =
      interned.try_emplace({shape, operands, definition.left.offset, definition.right.offset});
  if (is_new)
    entry->second = add(definition);
  return {entry->second};
}

Term Values::narrow(Term term, unsigned bits) const {
  while (definitions[term.value].kind == Kind::extension && definitions[term.value].bits >= bits)
    term = definitions[term.value].left + term.offset;
  if (bits < 64)
    term.offset = llvm::SignExtend64(term.offset, bits);
  return term;
}

bool Values::is_extended(Term term, unsigned bits, Upper upper) const {
  if (upper == Upper::unknown)
    return false;
  if (term.is_constant())
    return upper == Upper::zero ? llvm::isUIntN(bits, term.offset)
                                : llvm::isIntN(bits, term.offset);
  const Definition &definition = definitions[term.value];
  return term.offset == 0 && definition.kind == Kind::extension &&
         ((definition.upper == upper && definition.bits <= bits) ||
          (definition.upper == Upper::zero && definition.bits < bits));
}

Term Values::extend(Term term, unsigned bits, Upper upper, unsigned site) {
  term = narrow(term, bits);
  if (upper != Upper::unknown) {
    if (bits >= word_bits || is_extended(term, bits, upper))
      return term;
    if (term.is_constant())
      return {0, term.offset & llvm::maskTrailingOnes<uint64_t>(bits)};
    site = 0;
  }
  return intern({.kind = Kind::extension, .upper = upper, .bits = uint16_t(bits), .left = term},
                site);
}

Term Values::sum(Term left, Term right, uint64_t scale, unsigned bits) {
  left = narrow(left, bits);
  right = narrow(right, bits);
  uint64_t offset = left.offset + right.offset * scale;
  if (left.value == right.value) {
    left.value = 0;
    ++scale;
  }
  if (right.is_constant() || scale == 0)
    return narrow({left.value, offset}, bits);
  if (scale == 1 && left.value < right.value)
    std::swap(left, right);
  if (right.is_constant())
    return narrow({left.value, offset}, bits);
  Term result = intern({.kind = Kind::sum, .left = {left.value}, .right = {right.value, scale}});
  return narrow(result + offset, bits);
}

bool Values::ignores_upper_bits(unsigned opcode) {
  return opcode == DW_OP_and || opcode == DW_OP_or || opcode == DW_OP_xor || opcode == DW_OP_mul;
}

Term Values::bitwise(unsigned opcode, Term left, Term right, unsigned bits) {
  left = narrow(left, bits);
  right = narrow(right, bits);
  if (left.value < right.value)
    std::swap(left, right);
  if (left == right && opcode != DW_OP_mul)
    return opcode == DW_OP_xor ? Term() : left;
  if (right.is_constant()) {
    uint64_t number = right.offset;
    if (opcode == DW_OP_mul)
      return sum({}, left, number, bits);
    if (left.is_constant())
      return {0, opcode == DW_OP_and  ? left.offset & number
                 : opcode == DW_OP_or ? left.offset | number
                                      : left.offset ^ number};
    if (number == 0)
      return opcode == DW_OP_and ? Term() : left;
    if (opcode == DW_OP_and && llvm::isMask_64(number))
      return extend(left, std::min<unsigned>(llvm::countr_one(number), bits), Upper::zero);
    if (opcode == DW_OP_xor && number == ~uint64_t(0))
      return sum(right, left, -1, bits);
  }
  return intern({.kind = Kind::binary, .opcode = uint8_t(opcode), .left = left, .right = right});
}

Term Values::binary(unsigned opcode, Term left, Term right, unsigned bits, Upper signedness) {
  if (opcode == DW_OP_plus || opcode == DW_OP_minus)
    return sum(left, right, opcode == DW_OP_plus ? 1 : -1, bits);
  if (ignores_upper_bits(opcode))
    return bitwise(opcode, left, right, bits);

  right = extend(right, bits, signedness);
  bool is_shift = opcode == DW_OP_shl || opcode == DW_OP_shr || opcode == DW_OP_shra;
  if (is_shift && right.is_constant() && right.offset < bits) {
    if (opcode == DW_OP_shl || right.offset == 0)
      return sum({}, left, uint64_t(1) << right.offset, bits);
    // Shifting up and then down again is how most RISC targets extend a value.
    Term shifted = narrow(left, bits);
    Definition inner = definitions[shifted.value];
    if (inner.kind == Kind::sum && inner.left.is_constant() &&
        inner.right.offset == uint64_t(1) << right.offset &&
        shifted.offset % inner.right.offset == 0)
      return extend({inner.right.value, shifted.offset >> right.offset}, bits - right.offset,
                    signedness);
  }
  return intern({.kind = Kind::binary,
                 .opcode = uint8_t(opcode),
                 .left = extend(left, bits, signedness),
                 .right = right});
}

} // namespace dwarfcov
