// Each of these looks at the records one by one.
#include "passes/optimizer/misplaced.h"

#include "passes/optimizer/describe.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"

namespace dwarfcov {
namespace {

/// The back end holds back a record until its value is computed, and drops it for such a repeat.
bool is_repeated_after(const Record &record, const llvm::Instruction &definition) {
  const llvm::Instruction *next = definition.getNextNode();
  return next &&
         llvm::any_of(llvm::filterDbgVars(next->getDbgRecordRange()), [&](const Record &other) {
           return llvm::DebugVariable(&other) == llvm::DebugVariable(&record);
         });
}

} // namespace

Corrections correct_merged_fragments(llvm::Function &function) {
  using namespace llvm::PatternMatch;
  Corrections corrections(function);
  for (Record *record : true_records(function)) {
    std::optional fragment = record->getFragment();
    const llvm::APInt *kept = nullptr;
    llvm::Value *member = nullptr;
    if (!fragment || record->isDbgDeclare() || !Description::of(*record).is_plain() ||
        !match(record->getValue(), m_Or(m_And(m_Value(), m_APInt(kept)), m_Value(member))) ||
        kept->getBitWidth() <= fragment->SizeInBits || !(~*kept).isShiftedMask() ||
        (~*kept).popcount() != fragment->SizeInBits)
      continue;
    unsigned shift = kept->countr_one();
    if (const auto *number = llvm::dyn_cast<llvm::ConstantInt>(member))
      member = llvm::ConstantInt::get(function.getContext(),
                                      number->getValue().extractBits(fragment->SizeInBits, shift));
    else if (!match(member, m_CombineOr(m_Shl(m_ZExt(m_Value(member)), m_SpecificInt(shift)),
                                        m_ZExt(m_Value(member)))))
      continue;
    corrections.replace(*record, Description::of(member),
                        shift > 0 ? Fault::falsified : Fault::none);
  }
  return corrections;
}

Corrections correct_frame_records(llvm::Function &function) {
  using namespace llvm::dwarf;
  Corrections corrections(function);
  if (function.arg_size() != 1 || !function.getName().contains('.'))
    return corrections;
  for (Record *record : true_records(function)) {
    Description description = Description::of(*record);
    auto *slot = description.operands.size() == 1
                     ? llvm::dyn_cast<llvm::AllocaInst>(description.operands[0])
                     : nullptr;
    const auto *store =
        slot && slot->hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(slot->user_back()) : nullptr;
    if (!store || store->getValueOperand() != function.getArg(0) || !record->isDbgValue() ||
        description.is_plain() || description.ops[2] != DW_OP_deref)
      continue;
    description.operands = {function.getArg(0)};
    description.ops.erase(description.ops.begin() + 2);
    // A load reads a whole word, whatever the size of the member.
    llvm::SmallVector<Operator> ops(operators(description.ops));
    bool needs_upper_bits = llvm::any_of(ops, [](Operator op) {
      return is_comparison(op) || llvm::is_contained<uint64_t>(
                                      {DW_OP_shr, DW_OP_shra, DW_OP_div, DW_OP_mod}, op.getOp());
    });
    if (ops.size() > 1 && !is_load(ops.back()) && ops.back().getOp() != DW_OP_stack_value)
      description.ops.push_back(DW_OP_stack_value);
    corrections.replace(*record, needs_upper_bits ? Description() : std::move(description),
                        Fault::falsified);
  }
  return corrections;
}

Corrections correct_premature_records(llvm::Function &function) {
  Corrections corrections(function);
  Formulas formulas(function.getDataLayout(), Formulas::Addresses::computed);
  std::optional<llvm::DominatorTree> dominators;
  for (Record *record : true_records(function)) {
    auto is_premature = [&](const llvm::Value *operand) {
      const auto *definition = llvm::dyn_cast_or_null<llvm::Instruction>(operand);
      if (!definition)
        return false;
      if (definition->getParent() == record->getParent())
        return !definition->comesBefore(record->getInstruction()) &&
               is_repeated_after(*record, *definition);
      if (!dominators)
        dominators.emplace(function);
      return !dominators->dominates(definition->getParent(), record->getParent());
    };
    if (record->isDbgDeclare() || llvm::none_of(record->location_ops(), is_premature))
      continue;
    Description description;
    if (FormulaId whole = formulas.of(*record); whole != none)
      description = describe(formulas, whole, [&](FormulaId id) {
        return is_premature(formulas[id].value()) ? nullptr : formulas[id].value();
      });
    corrections.replace(*record, std::move(description), Fault::none);
  }
  return corrections;
}

} // namespace dwarfcov
