// The arithmetic of each instruction that a formula can hold.
#include "passes/optimizer/lanes.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/Support/KnownBits.h"

#include <cmath>

namespace dwarfcov {
namespace {

using llvm::APInt;
using llvm::Instruction;

/// What the machine computes, and the promises that this breaks.
struct Outcome {
  APInt value;
  uint8_t broken = 0;
  bool is_undefined = false;
};

using Checked = APInt (APInt::*)(const APInt &, bool &) const;

Outcome wrapping(const APInt &left, const APInt &right, Checked as_unsigned, Checked as_signed) {
  bool wraps = false;
  bool overflows = false;
  (void)(left.*as_signed)(right, overflows);
  APInt value = (left.*as_unsigned)(right, wraps);
  return {value, uint8_t((wraps ? Formula::no_unsigned_wrap : 0) |
                         (overflows ? Formula::no_signed_wrap : 0))};
}

Outcome exact_if(bool is_exact, APInt value) {
  return {std::move(value), uint8_t(is_exact ? 0 : Formula::exact)};
}

Outcome binary(unsigned opcode, const APInt &left, const APInt &right) {
  if ((Instruction::isIntDivRem(opcode) && right.isZero()) ||
      (Instruction::isShift(opcode) && right.uge(left.getBitWidth())))
    return {.value = left, .is_undefined = true};
  switch (opcode) {
  case Instruction::Add:
    return wrapping(left, right, &APInt::uadd_ov, &APInt::sadd_ov);
  case Instruction::Sub:
    return wrapping(left, right, &APInt::usub_ov, &APInt::ssub_ov);
  case Instruction::Mul:
    return wrapping(left, right, &APInt::umul_ov, &APInt::smul_ov);
  case Instruction::Shl:
    return wrapping(left, right, &APInt::ushl_ov, &APInt::sshl_ov);
  case Instruction::LShr:
    return exact_if(right.ule(left.countr_zero()), left.lshr(right));
  case Instruction::AShr:
    return exact_if(right.ule(left.countr_zero()), left.ashr(right));
  case Instruction::UDiv:
    return exact_if(left.urem(right).isZero(), left.udiv(right));
  case Instruction::SDiv:
    return exact_if(left.srem(right).isZero(), left.sdiv(right));
  case Instruction::URem:
    return {left.urem(right)};
  case Instruction::SRem:
    return {left.srem(right)};
  case Instruction::And:
    return {left & right};
  case Instruction::Or:
    return exact_if(!left.intersects(right), left | right);
  default:
    return {left ^ right};
  }
}

template <class Real, class Bits>
Outcome real_binary(unsigned opcode, llvm::ArrayRef<APInt> operands) {
  auto left = std::bit_cast<Real>(Bits(operands[0].getZExtValue()));
  auto right = std::bit_cast<Real>(Bits(operands[1].getZExtValue()));
  Real result = opcode == Instruction::FAdd   ? left + right
                : opcode == Instruction::FSub ? left - right
                : opcode == Instruction::FMul ? left * right
                                              : left / right;
  return {.value = APInt(8 * sizeof(Bits), std::bit_cast<Bits>(result)),
          .is_undefined = std::isnan(result)};
}

APInt intrinsic(unsigned id, llvm::ArrayRef<APInt> operands) {
  unsigned bits = operands[0].getBitWidth();
  switch (id) {
  case llvm::Intrinsic::smin:
    return llvm::APIntOps::smin(operands[0], operands[1]);
  case llvm::Intrinsic::smax:
    return llvm::APIntOps::smax(operands[0], operands[1]);
  case llvm::Intrinsic::umin:
    return llvm::APIntOps::umin(operands[0], operands[1]);
  case llvm::Intrinsic::umax:
    return llvm::APIntOps::umax(operands[0], operands[1]);
  case llvm::Intrinsic::abs:
    return operands[0].abs();
  case llvm::Intrinsic::bswap:
    return operands[0].byteSwap();
  default:
    unsigned shift = operands[2].urem(bits);
    return operands[0]
        .concat(operands[1])
        .extractBits(bits, id == llvm::Intrinsic::fshl ? bits - shift : shift);
  }
}

Outcome compute(const Formula &formula, llvm::ArrayRef<APInt> operands) {
  const APInt &first = operands[0];
  switch (formula.opcode) {
  case Instruction::Trunc:
    return {first.trunc(formula.bits),
            uint8_t((first.isIntN(formula.bits) ? 0 : Formula::no_unsigned_wrap) |
                    (first.isSignedIntN(formula.bits) ? 0 : Formula::no_signed_wrap))};
  case Instruction::SExt:
    return {first.sext(formula.bits)};
  case Instruction::ICmp:
    return exact_if(first.isNegative() == operands[1].isNegative(),
                    APInt(1, llvm::ICmpInst::compare(first, operands[1],
                                                     llvm::CmpInst::Predicate(formula.detail))));
  case Instruction::FCmp: {
    const llvm::fltSemantics &format =
        first.getBitWidth() == 32 ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble();
    llvm::APFloat left(format, first), right(format, operands[1]);
    return {.value = APInt(
                1, llvm::FCmpInst::compare(left, right, llvm::CmpInst::Predicate(formula.detail))),
            .is_undefined = left.isNaN() || right.isNaN()};
  }
  case Instruction::Select:
    return {operands[first.isZero() ? 2 : 1]};
  case Instruction::Call:
    return {intrinsic(formula.detail, operands)};
  case Instruction::FNeg:
    return {first ^ APInt::getSignMask(formula.bits)};
  default:
    if (operands.size() == 1)
      return {first.zextOrTrunc(formula.bits),
              uint8_t(first.isNegative() ? Formula::not_negative : 0)};
    if (!formula.is_real)
      return binary(formula.opcode, first, operands[1]);
    return formula.bits == 32 ? real_binary<float, uint32_t>(formula.opcode, operands)
                              : real_binary<double, uint64_t>(formula.opcode, operands);
  }
}

uint64_t make_integer(unsigned lane, unsigned bits, std::mt19937_64 &random) {
  uint64_t number = random();
  // In half of the lanes all inputs are of one kind. In the others, one may be small and another
  // not.
  switch ((lane < lane_count / 2 ? lane : random()) % 8) {
  case 0:
    return number % 3;
  case 1:
    return number % 32;
  case 2:
    return number % 512 - 256;
  case 3:
  case 4:
    return number >> (64 - bits + random() % bits);
  default:
    return number;
  }
}

} // namespace

LaneMask Lanes::equal_to(const Lanes &other) const {
  LaneMask equal = 0;
  for (unsigned lane : llvm::seq(lane_count))
    equal |= LaneMask(values[lane] == other.values[lane]) << lane;
  return equal;
}

Lanes evaluate(const Formulas &formulas, const Formula &formula,
               llvm::ArrayRef<const Lanes *> operands) {
  Lanes result;
  if (formula.opcode == Formula::constant) {
    result.values.fill(formula.detail);
    return result;
  }
  if (formula.opcode == Instruction::Select) {
    LaneMask is_true = operands[0]->nonzero();
    result.defined = operands[0]->defined &
                     ((is_true & operands[1]->defined) | (~is_true & operands[2]->defined));
  } else {
    for (const Lanes *operand : operands)
      result.defined &= operand->defined;
  }
  std::array<APInt, 3> numbers;
  for (unsigned lane : llvm::seq(lane_count)) {
    for (auto [index, id] : llvm::enumerate(formula.operands))
      numbers[index] = APInt(formulas[id].bits, operands[index]->values[lane]);
    Outcome outcome = compute(formula, llvm::ArrayRef(numbers).take_front(operands.size()));
    result.values[lane] = outcome.value.getZExtValue();
    if (outcome.is_undefined || (outcome.broken & formula.promises))
      result.defined &= ~(LaneMask(1) << lane);
  }
  return result;
}

Lanes make_inputs(const Formula &leaf, const llvm::DataLayout &layout, std::mt19937_64 &random) {
  Lanes result;
  if (leaf.is_real) {
    for (uint64_t &value : result.values) {
      double number = (double(random() % 4096) - 2047.5) / 16;
      value = leaf.bits == 32 ? std::bit_cast<uint32_t>(float(number))
                              : std::bit_cast<uint64_t>(number);
    }
    return result;
  }

  llvm::KnownBits known(leaf.bits);
  llvm::ConstantRange range(leaf.bits, true);
  unsigned significant = leaf.bits;
  if (const llvm::Value *value = leaf.value(); value && value->getType()->isIntegerTy()) {
    known = llvm::computeKnownBits(value, layout);
    range = llvm::computeConstantRange(value, false);
    significant = llvm::ComputeMaxSignificantBits(value, layout);
  }
  for (auto [lane, value] : llvm::enumerate(result.values)) {
    APInt number(leaf.bits, llvm::SignExtend64(make_integer(lane, leaf.bits, random), significant),
                 true);
    if (!range.contains(number) && !range.isEmptySet())
      number = range.getLower() + number.urem(range.getUpper() - range.getLower());
    value = ((number & ~known.Zero) | known.One).getZExtValue();
  }
  return result;
}

} // namespace dwarfcov
