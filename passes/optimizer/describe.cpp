// Every change of width is spelled out, so that trackers/fold.cpp computes what the IR did.
#include "passes/optimizer/describe.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/Support/SaveAndRestore.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::Instruction;

/// Longer expressions seldom find all their operands in the machine, and swell the lists.
constexpr size_t most_elements = 96;
constexpr size_t most_operands = 4;

class Describer {
public:
  Describer(const Formulas &formulas, llvm::function_ref<llvm::Value *(FormulaId)> holder_of)
      : formulas(formulas), holder_of(holder_of),
        address_bits(formulas.layout.getPointerSizeInBits()) {}

  bool push(FormulaId id) {
    const Formula &formula = formulas[id];
    if (result.ops.size() > most_elements || ++steps > most_elements)
      return false;
    if (formula.opcode == Formula::constant)
      return emit({DW_OP_constu, formula.detail});
    if (llvm::Value *value = holder_of(id))
      return push_value(value);
    return formula.bits <= address_bits && compute(formula);
  }

  Description result;

private:
  bool emit(std::initializer_list<uint64_t> ops) {
    result.ops.append(ops);
    return true;
  }

  bool push_value(llvm::Value *value) {
    if (!llvm::is_contained(result.operands, value))
      result.operands.push_back(value);
    return result.operands.size() <= most_operands &&
           emit({DW_OP_LLVM_arg,
                 uint64_t(llvm::find(result.operands, value) - result.operands.begin())});
  }

  bool convert(unsigned from, unsigned to, bool is_signed = false) {
    if (from != to)
      llvm::append_range(result.ops, llvm::DIExpression::getExtOps(from, to, is_signed));
    return from <= address_bits;
  }

  bool push_as(FormulaId id, unsigned bits, bool is_signed = false) {
    return push(id) && convert(formulas[id].bits, bits, is_signed);
  }

  /// DWARF's comparisons and its division are signed, so narrower operands are widened first.
  bool push_widened(llvm::ArrayRef<FormulaId> pair, bool is_signed) {
    return formulas[pair[0]].bits < address_bits && push_as(pair[0], address_bits, is_signed) &&
           push_as(pair[1], address_bits, is_signed);
  }

  bool compare(llvm::CmpInst::Predicate predicate, llvm::ArrayRef<FormulaId> pair) {
    using enum llvm::CmpInst::Predicate;
    // The last conversion tells the width of a comparison.
    if (unsigned bits = formulas[pair[0]].bits; llvm::ICmpInst::isEquality(predicate))
      return bits <= address_bits && push(pair[0]) && push(pair[1]) &&
             emit({DW_OP_xor, DW_OP_LLVM_convert, bits, DW_ATE_unsigned, DW_OP_LLVM_convert, bits,
                   DW_ATE_unsigned, DW_OP_constu, 0, predicate == ICMP_EQ ? DW_OP_eq : DW_OP_ne});
    llvm::CmpInst::Predicate order = llvm::ICmpInst::getSignedPredicate(predicate);
    return push_widened(pair, order == predicate) && emit({DW_OP_minus, DW_OP_consts, 0,
                                                           order == ICMP_SLT   ? DW_OP_lt
                                                           : order == ICMP_SLE ? DW_OP_le
                                                           : order == ICMP_SGT ? DW_OP_gt
                                                                               : DW_OP_ge});
  }

  /// `no + (yes - no) * condition`
  bool choose(FormulaId yes, FormulaId no, llvm::function_ref<bool()> push_condition) {
    llvm::SaveAndRestore speculates(may_be_unused, true);
    return push(no) && push(yes) && push(no) && emit({DW_OP_minus}) && push_condition() &&
           convert(1, formulas[yes].bits) && emit({DW_OP_mul, DW_OP_plus});
  }

  bool compute(const Formula &formula) {
    static const llvm::SmallDenseMap<unsigned, uint64_t, 16> direct = {
        {Instruction::Add, DW_OP_plus},  {Instruction::Sub, DW_OP_minus},
        {Instruction::Mul, DW_OP_mul},   {Instruction::And, DW_OP_and},
        {Instruction::Or, DW_OP_or},     {Instruction::Xor, DW_OP_xor},
        {Instruction::Shl, DW_OP_shl},   {Instruction::LShr, DW_OP_shr},
        {Instruction::AShr, DW_OP_shra}, {Instruction::SDiv, DW_OP_div},
        {Instruction::SRem, DW_OP_mod}};
    llvm::ArrayRef<FormulaId> operands = formula.operands;
    if (may_be_unused && Instruction::isIntDivRem(formula.opcode) &&
        formulas[operands[1]].opcode != Formula::constant)
      return false;
    if (uint64_t op = direct.lookup(formula.opcode))
      return push(operands[0]) && push(operands[1]) && emit({op});

    switch (formula.opcode) {
    case Instruction::UDiv:
    case Instruction::URem:
      return push_widened(operands, false) &&
             emit({formula.opcode == Instruction::UDiv ? DW_OP_div : DW_OP_mod}) &&
             convert(address_bits, formula.bits);
    case Instruction::ICmp:
      return compare(llvm::CmpInst::Predicate(formula.detail), operands);
    case Instruction::Select:
      return choose(operands[1], operands[2], [&] { return push(operands[0]); });
    case Instruction::FNeg:
      return push(operands[0]) &&
             emit({DW_OP_constu, uint64_t(1) << (formula.bits - 1), DW_OP_xor});
    case Instruction::Call:
      using namespace llvm::Intrinsic;
      return llvm::is_contained<uint64_t>({smin, smax, umin, umax}, formula.detail) &&
             choose(operands[0], operands[1], [&] {
               return compare(llvm::MinMaxIntrinsic::getPredicate(formula.detail), operands);
             });
    default:
      return operands.size() == 1 &&
             push_as(operands[0], formula.bits, formula.opcode == Instruction::SExt);
    }
  }

  const Formulas &formulas;
  llvm::function_ref<llvm::Value *(FormulaId)> holder_of;
  const unsigned address_bits;
  size_t steps = 0;
  /// A debugger computes both sides of a choice, and gives up if either divides by zero.
  bool may_be_unused = false;
};

} // namespace

Description describe(const Formulas &formulas, FormulaId id,
                     llvm::function_ref<llvm::Value *(FormulaId)> holder_of) {
  Describer describer(formulas, holder_of);
  if (!describer.push(id) || describer.result.operands.empty())
    return {};
  if (!describer.result.is_plain())
    describer.result.ops.push_back(DW_OP_stack_value);
  return std::move(describer.result);
}

} // namespace dwarfcov
