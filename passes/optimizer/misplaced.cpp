// Each of these looks at the records one by one, or at those before one instruction.
#include "passes/optimizer/misplaced.h"

#include "passes/optimizer/describe.h"

#include "llvm/IR/Dominators.h"

namespace dwarfcov {

Corrections shift_miscut_fragments(llvm::Function &function) {
  Corrections corrections(function);
  const llvm::DataLayout &layout = function.getDataLayout();
  // For each wide value of a variable before the current instruction, where its lowest part goes.
  llvm::SmallDenseMap<std::pair<VariableInstance, const llvm::Value *>, uint64_t> starts;
  const llvm::Instruction *place = nullptr;
  for (Record *record : true_records(function)) {
    std::optional fragment = record->getFragment();
    if (!fragment || layout.isBigEndian() || record->isDbgDeclare() ||
        !Description::of(*record).is_plain() || !record->getValue()->getType()->isIntegerTy())
      continue;
    unsigned bits = record->getValue()->getType()->getIntegerBitWidth();
    if (bits <= fragment->SizeInBits)
      continue;
    if (std::exchange(place, record->getInstruction()) != record->getInstruction())
      starts.clear();
    uint64_t start =
        starts.try_emplace({instance_of(*record), record->getValue()}, fragment->OffsetInBits)
            .first->second;
    if (fragment->OffsetInBits <= start || fragment->OffsetInBits - start >= bits ||
        start % bits != 0)
      continue;
    Formulas formulas(layout);
    FormulaId whole = formulas.of(record->getValue());
    FormulaId part = whole == none
                         ? none
                         : formulas.binary(llvm::Instruction::LShr, whole,
                                           formulas.number(fragment->OffsetInBits - start, bits));
    Description description;
    if (part != none)
      description = describe(formulas, formulas.resize(part, fragment->SizeInBits),
                             [&](FormulaId id) { return formulas[id].value(); });
    corrections.replace(*record, std::move(description), Fault::falsified);
  }
  return corrections;
}

Corrections withdraw_premature_records(llvm::Function &function) {
  Corrections corrections(function);
  std::optional<llvm::DominatorTree> dominators;
  for (Record *record : true_records(function)) {
    auto is_premature = [&](const llvm::Value *operand) {
      const auto *definition = llvm::dyn_cast<llvm::Instruction>(operand);
      if (!definition || definition->getParent() == record->getParent())
        return false;
      if (!dominators)
        dominators.emplace(function);
      return !dominators->dominates(definition->getParent(), record->getParent());
    };
    if (!record->isDbgDeclare() && llvm::any_of(record->location_ops(), is_premature))
      corrections.replace(*record, {}, Fault::none);
  }
  return corrections;
}

} // namespace dwarfcov
