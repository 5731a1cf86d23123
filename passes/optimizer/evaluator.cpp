// Evaluates each formula once, operands first, and notes which leaves it depends on.
#include "passes/optimizer/evaluator.h"

#include "llvm/IR/Instructions.h"

namespace dwarfcov {
namespace {

/// How many dominating branches are searched for the facts that a pass may have used.
constexpr int most_dominators = 12;

} // namespace

bool Evaluator::is_comparable(FormulaId old, FormulaId now) {
  const Evaluation &before = of(old);
  const Evaluation &after = of(now);
  return (before.address_leaves == after.address_leaves || !(after.leaves & ~before.leaves)) &&
         (!before.has_instructions || !(after.opaque_leaves & ~before.leaves));
}

LaneMask Evaluator::differing_lanes(FormulaId old, FormulaId now) {
  const Lanes &before = of(old).lanes;
  return is_comparable(old, now) ? before.defined & ~before.equal_to(of(now).lanes) : 0;
}

LaneMask Evaluator::lanes_taking(const llvm::BasicBlock &from, const llvm::BasicBlock &to,
                                 FormulaId subject) {
  const llvm::Instruction *end = from.getTerminator();
  const auto *branch = llvm::dyn_cast<llvm::BranchInst>(end);
  const auto *choice = llvm::dyn_cast<llvm::SwitchInst>(end);
  FormulaId condition =
      choice || (branch && branch->isConditional()) ? formulas.of(end->getOperand(0)) : none;
  if (condition == none || !(of(condition).leaves & of(subject).leaves))
    return ~LaneMask();
  LaneMask taking = 0;
  for (auto [lane, value] : llvm::enumerate(of(condition).lanes.values)) {
    const llvm::BasicBlock *next =
        branch ? branch->getSuccessor(value == 0) : choice->getDefaultDest();
    if (choice)
      for (auto option : choice->cases())
        if (option.getCaseValue()->getZExtValue() == value)
          next = option.getCaseSuccessor();
    taking |= LaneMask(next == &to) << lane;
  }
  return taking;
}

LaneMask Evaluator::lanes_reaching(const llvm::BasicBlock &block, FormulaId subject) {
  if (!dominators)
    dominators.emplace(function);
  const llvm::DomTreeNode *node = dominators->getNode(&block);
  LaneMask reaching = node ? ~LaneMask() : 0;
  for (int count = 0; node && count < most_dominators; ++count, node = node->getIDom())
    if (const llvm::BasicBlock *from = node->getBlock()->getUniquePredecessor())
      reaching &= lanes_taking(*from, *node->getBlock(), subject);
  return reaching;
}

llvm::SmallVector<FormulaId, 3> Evaluator::inputs_of(FormulaId id) {
  const Formula &formula = formulas[id];
  if (formula.opcode == Formula::leaf && id < old_count && formula.value() && !is_false_phi[id])
    return {formulas.of(formula.value())};
  return formula.operands;
}

const Evaluation &Evaluator::of(FormulaId wanted) {
  for (llvm::SmallVector<FormulaId> stack = {wanted}; !stack.empty();) {
    FormulaId id = stack.back();
    if (evaluations.contains(id)) {
      stack.pop_back();
      continue;
    }
    llvm::SmallVector<FormulaId, 3> inputs = inputs_of(id);
    for (FormulaId input : inputs)
      if (!evaluations.contains(input))
        stack.push_back(input);
    if (stack.back() == id)
      evaluations.emplace(id, evaluate_from(id, inputs));
  }
  return evaluations.at(wanted);
}

Evaluation Evaluator::evaluate_from(FormulaId id, llvm::ArrayRef<FormulaId> inputs) {
  const Formula &formula = formulas[id];
  if (formula.opcode == Formula::leaf && !inputs.empty())
    return {.lanes = evaluations.at(inputs[0]).lanes,
            .leaves = evaluations.at(inputs[0]).leaves,
            .address_leaves = evaluations.at(inputs[0]).address_leaves};
  Evaluation result;
  if (formula.opcode == Formula::leaf) {
    result.lanes = make_inputs(formula, formulas.layout, random);
    result.leaves = uint64_t(1) << (leaf_count++ % 64);
    if (id >= old_count && !llvm::isa_and_nonnull<llvm::Argument>(formula.value()))
      result.opaque_leaves = result.leaves;
    result.address_leaves = formula.hides_address ? result.leaves : 0;
    if (id < old_count && is_false_phi[id])
      result.leaves = ~uint64_t(0);
    return result;
  }
  llvm::SmallVector<const Lanes *, 3> operands;
  for (FormulaId input : inputs) {
    const Evaluation &operand = evaluations.at(input);
    operands.push_back(&operand.lanes);
    result.leaves |= operand.leaves;
    result.opaque_leaves |= operand.opaque_leaves;
    result.address_leaves |= operand.address_leaves;
    result.has_instructions |= formula.is_copied || operand.has_instructions;
  }
  result.lanes = evaluate(formulas, formula, operands);
  return result;
}

} // namespace dwarfcov
