// Copies instructions and DWARF expressions into formulas.
#include "passes/optimizer/formulas.h"

#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::Instruction;

/// A value that lies deeper than this below the one asked for becomes a leaf.
constexpr unsigned most_depth = 32;

bool is_number(const llvm::Type &type) {
  return type.isPointerTy() || type.isFloatTy() || type.isDoubleTy() ||
         (type.isIntegerTy() && type.getIntegerBitWidth() <= 64);
}

/// The operands of an instruction that lanes.cpp can evaluate, and otherwise none.
llvm::ArrayRef<llvm::Use> modelled_operands(const Instruction &instruction) {
  using namespace llvm::Intrinsic;
  llvm::ArrayRef<llvm::Use> operands(instruction.op_begin(), instruction.op_end());
  if (const auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    if (!llvm::is_contained<ID>({smin, smax, umin, umax, llvm::Intrinsic::abs, fshl, fshr, bswap},
                                call->getIntrinsicID()))
      return {};
    operands = operands.drop_back();
  } else if (instruction.getType()->isFloatingPointTy() &&
             !llvm::isa<llvm::BitCastInst>(instruction)) {
    if (!llvm::is_contained<unsigned>({Instruction::FNeg, Instruction::FAdd, Instruction::FSub,
                                       Instruction::FMul, Instruction::FDiv, Instruction::Select},
                                      instruction.getOpcode()) ||
        instruction.getFastMathFlags().any())
      return {};
  } else if (!llvm::isa<llvm::BinaryOperator, llvm::CmpInst, llvm::SelectInst, llvm::TruncInst,
                        llvm::ZExtInst, llvm::SExtInst, llvm::BitCastInst, llvm::PtrToIntInst,
                        llvm::IntToPtrInst, llvm::FreezeInst>(instruction)) {
    return {};
  }
  bool are_numbers =
      llvm::all_of(operands, [](const llvm::Use &use) { return is_number(*use->getType()); });
  return are_numbers ? operands : llvm::ArrayRef<llvm::Use>();
}

uint64_t detail_of(const Instruction &instruction) {
  if (const auto *comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction))
    return comparison->getPredicate();
  const auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call ? call->getIntrinsicID() : 0;
}

uint8_t promises_of(const Instruction &instruction) {
  if (llvm::isa<llvm::OverflowingBinaryOperator, llvm::TruncInst>(instruction))
    return (instruction.hasNoUnsignedWrap() ? Formula::no_unsigned_wrap : 0) |
           (instruction.hasNoSignedWrap() ? Formula::no_signed_wrap : 0);
  if (const auto *disjoint = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&instruction))
    return disjoint->isDisjoint() ? Formula::exact : 0;
  if (llvm::isa<llvm::PossiblyExactOperator>(instruction))
    return instruction.isExact() ? Formula::exact : 0;
  if (const auto *comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction))
    return comparison->hasSameSign() ? Formula::exact : 0;
  return llvm::isa<llvm::ZExtInst>(instruction) && instruction.hasNonNeg() ? Formula::not_negative
                                                                           : 0;
}

/// Reads postfix operators from the end, so that each knows how many of its bits are wanted.
struct ExpressionReader {
  Formulas &formulas;
  llvm::ArrayRef<llvm::Value *> operands;
  llvm::SmallVector<Operator, 8> ops;

  FormulaId take(uint64_t bits) {
    static const llvm::SmallDenseMap<uint64_t, unsigned, 16> opcodes = {
        {DW_OP_plus, Instruction::Add},  {DW_OP_minus, Instruction::Sub},
        {DW_OP_mul, Instruction::Mul},   {DW_OP_and, Instruction::And},
        {DW_OP_or, Instruction::Or},     {DW_OP_xor, Instruction::Xor},
        {DW_OP_shl, Instruction::Shl},   {DW_OP_shr, Instruction::LShr},
        {DW_OP_shra, Instruction::AShr}, {DW_OP_div, Instruction::SDiv},
        {DW_OP_mod, Instruction::SRem}};
    if (ops.empty() || bits == 0 || bits > 64)
      return none;
    Operator op = ops.pop_back_val();
    if (unsigned opcode = opcodes.lookup(op.getOp())) {
      FormulaId right = take(bits);
      return right == none ? none : formulas.binary(opcode, take(bits), right);
    }
    switch (op.getOp()) {
    case DW_OP_LLVM_arg:
      return formulas.resize(formulas.of(operands[op.getArg(0)]), bits);
    case DW_OP_constu:
    case DW_OP_consts:
      return formulas.number(op.getArg(0), bits);
    case DW_OP_lit0:
      return formulas.number(0, bits);
    case DW_OP_not:
      return formulas.binary(Instruction::Xor, take(bits), formulas.number(~uint64_t(0), bits));
    case DW_OP_plus_uconst:
      return formulas.binary(Instruction::Add, take(bits), formulas.number(op.getArg(0), bits));
    case DW_OP_LLVM_convert:
      return conversion(op, bits);
    default:
      return is_comparison(op) ? formulas.resize(comparison(op), bits) : none;
    }
  }

  FormulaId conversion(Operator to, unsigned bits) {
    if (ops.empty() || ops.back().getOp() != DW_OP_LLVM_convert || to.getArg(0) > 64)
      return none;
    Operator from = ops.pop_back_val();
    FormulaId converted =
        formulas.resize(take(from.getArg(0)), to.getArg(0), from.getArg(1) == DW_ATE_signed);
    return formulas.resize(converted, bits, to.getArg(1) == DW_ATE_signed);
  }

  FormulaId comparison(Operator op) {
    using enum llvm::CmpInst::Predicate;
    static constexpr llvm::CmpInst::Predicate in_dwarf_order[] = {ICMP_EQ,  ICMP_SGE, ICMP_SGT,
                                                                  ICMP_SLE, ICMP_SLT, ICMP_NE};
    llvm::CmpInst::Predicate predicate = in_dwarf_order[op.getOp() - DW_OP_eq];
    uint64_t last = ops.empty() ? 0 : ops.back().getOp();
    if (last == DW_OP_constu)
      predicate = llvm::ICmpInst::getUnsignedPredicate(predicate);
    else if (last != DW_OP_consts && !llvm::ICmpInst::isEquality(predicate))
      return none;
    uint64_t bits = formulas.layout.getTypeSizeInBits(operands[0]->getType()).getKnownMinValue();
    for (Operator earlier : ops)
      if (earlier.getOp() == DW_OP_LLVM_convert)
        bits = earlier.getArg(0);
    FormulaId right = take(bits);
    FormulaId left = right == none ? none : take(bits);
    return left == none ? none
                        : formulas.add({.opcode = Instruction::ICmp,
                                        .bits = 1,
                                        .detail = predicate,
                                        .operands = {left, right}});
  }
};

} // namespace

FormulaId Formulas::add(Formula formula) {
  all.push_back(std::move(formula));
  return all.size() - 1;
}

FormulaId Formulas::number(uint64_t value, unsigned bits) {
  return add({.opcode = Formula::constant,
              .bits = uint8_t(bits),
              .detail = value & llvm::maskTrailingOnes<uint64_t>(bits)});
}

FormulaId Formulas::binary(unsigned opcode, FormulaId left, FormulaId right) {
  return left == none || right == none
             ? none
             : add({.opcode = opcode, .bits = all[left].bits, .operands = {left, right}});
}

FormulaId Formulas::resize(FormulaId id, unsigned bits, bool is_signed) {
  if (id == none || all[id].bits == bits)
    return id;
  unsigned opcode = bits < all[id].bits ? Instruction::Trunc
                    : is_signed         ? Instruction::SExt
                                        : Instruction::ZExt;
  return add({.opcode = opcode, .bits = uint8_t(bits), .operands = {id}});
}

void Formulas::copy_address(const llvm::GEPOperator &address, unsigned depth, Formula &formula) {
  llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4> indices;
  llvm::APInt offset(formula.bits, 0);
  if (layout.getIndexTypeSizeInBits(address.getType()) != formula.bits ||
      !address.collectOffset(layout, formula.bits, indices, offset))
    return;
  FormulaId sum = of(address.getOperand(0), depth + 1);
  for (auto &[index, scale] : indices) {
    FormulaId scaled = resize(of(index, depth + 1), formula.bits, true);
    sum = binary(Instruction::Add, sum,
                 binary(Instruction::Mul, scaled, number(scale.getZExtValue(), formula.bits)));
  }
  if (sum != none) {
    formula.opcode = Instruction::Add;
    formula.operands = {sum, number(offset.getZExtValue(), formula.bits)};
  }
}

FormulaId Formulas::of(llvm::Value *value, unsigned depth) {
  if (auto known = by_value.find(value); known != by_value.end())
    return known->second;
  llvm::Type *type = value->getType();
  if (!is_number(*type) || layout.getTypeSizeInBits(type) > 64)
    return none;

  Formula formula = {.bits = uint8_t(layout.getTypeSizeInBits(type)),
                     .is_real = type->isFloatingPointTy(),
                     .is_copied = true};
  if (const auto *integer = llvm::dyn_cast<llvm::ConstantInt>(value)) {
    formula.opcode = Formula::constant;
    formula.detail = integer->getZExtValue();
  } else if (const auto *real = llvm::dyn_cast<llvm::ConstantFP>(value)) {
    formula.opcode = Formula::constant;
    formula.detail = real->getValue().bitcastToAPInt().getZExtValue();
  } else if (llvm::isa<llvm::ConstantPointerNull>(value)) {
    formula.opcode = Formula::constant;
  } else if (llvm::isa<llvm::GetElementPtrInst>(value)) {
    formula.hides_address = addresses == Addresses::leaves;
    if (!formula.hides_address && depth < most_depth)
      copy_address(llvm::cast<llvm::GEPOperator>(*value), depth, formula);
  } else if (const auto *instruction = llvm::dyn_cast<Instruction>(value);
             instruction && depth < most_depth) {
    for (const llvm::Use &operand : modelled_operands(*instruction))
      formula.operands.push_back(of(operand, depth + 1));
    if (llvm::is_contained(formula.operands, none))
      formula.operands.clear();
    if (!formula.operands.empty()) {
      formula.opcode = instruction->getOpcode();
      formula.detail = detail_of(*instruction);
      formula.promises = promises_of(*instruction);
    }
  }
  FormulaId id = by_value[value] = add(std::move(formula));
  all.back().handle = value;
  return id;
}

FormulaId Formulas::of(const Record &record) {
  if (record.isDbgDeclare() || record.isKillLocation())
    return none;
  return of(Description::of(record), record.getFragmentSizeInBits().value_or(0));
}

FormulaId Formulas::of(const Description &description, uint64_t bits) {
  if (description.operands.empty() || bits == 0 || bits > 64)
    return none;
  ExpressionReader reader = {*this, description.operands,
                             llvm::to_vector<8>(operators(description.ops))};
  if (reader.ops.back().getOp() == DW_OP_stack_value)
    reader.ops.pop_back();
  else if (!description.is_plain())
    return none;
  FormulaId result = reader.take(std::max<uint64_t>(bits, width_of_last_steps(reader.ops)));
  return reader.ops.empty() ? resize(result, bits) : none;
}

bool Formulas::matches_its_value(FormulaId id) const {
  const Formula &formula = all[id];
  const auto *instruction = llvm::dyn_cast_or_null<Instruction>(formula.value());
  if (!instruction || instruction->getOpcode() != formula.opcode ||
      detail_of(*instruction) != formula.detail)
    return false;
  return llvm::all_of(llvm::enumerate(formula.operands), [&](auto operand) {
    return instruction->getOperand(operand.index()) == all[operand.value()].value();
  });
}

} // namespace dwarfcov
