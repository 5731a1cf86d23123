// Names for the values that a function computes, such that equal names mean equal values.
//
// A term is a value plus a constant. A value is opaque, or defined from other terms:
//
//   add w1, w0, 4   ->   w1 = zero_extend(v + 4, 32), where w0 held v
//
// Definitions are interned, so a computation that is repeated gets the same name. Two terms agree
// in their low N bits if narrow(term, N) is the same for both.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/Hashing.h"

#include <cstdint>
#include <vector>

namespace dwarfcov {

/// Value 0 is the number zero.
using Value = uint32_t;

struct Term {
  Value value = 0;
  /// Arithmetic wraps around.
  uint64_t offset = 0;

  bool is_constant() const { return value == 0; }
  Term operator+(uint64_t addend) const { return {value, offset + addend}; }
  bool operator==(const Term &) const = default;
  friend llvm::hash_code hash_value(Term term) {
    return llvm::hash_combine(term.value, term.offset);
  }
};

/// What fills the bits above those that an operation computes.
enum class Upper : uint8_t { unknown, zero, sign };

struct Definition {
  enum class Kind : uint8_t {
    opaque,
    /// The low `bits` of `left`, under `upper`.
    extension,
    /// left.value + right.value * right.offset
    sum,
    /// The DWARF operator `opcode` on `left` and `right`.
    binary,
  };
  Kind kind = Kind::opaque;
  Upper upper = Upper::unknown;
  uint8_t opcode = 0;
  uint16_t bits = 0;
  /// The core is this value without its extensions. Values that agree in some low bits share it.
  Value core = 0;
  Term left;
  Term right;
};

class Values {
public:
  explicit Values(unsigned word_bits) : word_bits(word_bits), definitions(1) {}

  const Definition &operator[](Value value) const { return definitions[value]; }
  Value core(Term term) const { return definitions[term.value].core; }
  /// A value's number is higher than those of its operands.
  size_t size() const { return definitions.size(); }

  Term opaque() { return {add({})}; }

  /// The simplest term that has the same low `bits`.
  Term narrow(Term term, unsigned bits) const;

  /// Extends the low `bits` of `term`. `site` tells apart unknown upper bits of different origin.
  Term extend(Term term, unsigned bits, Upper upper, unsigned site = 0);

  /// Whether the bits of `term` above `bits` are known to be `upper`.
  bool is_extended(Term term, unsigned bits, Upper upper) const;

  /// Of the results of these two, only the low `bits` have a meaning. `signedness` is how an
  /// operator that looks at the upper bits, such as a right shift, takes its operands.
  Term sum(Term left, Term right, uint64_t scale, unsigned bits);
  Term binary(unsigned opcode, Term left, Term right, unsigned bits, Upper signedness);

  /// Whether the low bits of the result depend only on as many low bits of the operands.
  static bool ignores_upper_bits(unsigned opcode);

  const unsigned word_bits;

private:
  Value add(Definition definition);
  Term intern(const Definition &definition, unsigned site = 0);
  Term bitwise(unsigned opcode, Term left, Term right, unsigned bits);

  std::vector<Definition> definitions;
  llvm::DenseMap<std::tuple<uint64_t, uint64_t, uint64_t, uint64_t>, Value> interned;
};

} // namespace dwarfcov
