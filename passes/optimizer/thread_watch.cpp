// A block is known again by its first instruction, since the pass also merges blocks.
#include "passes/optimizer/thread_watch.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"

namespace dwarfcov {

ThreadWatch::ThreadWatch(llvm::Function &function, llvm::ArrayRef<ValueAtStart> values)
    : function(function) {
  for (const auto &[block, model, description] : values) {
    auto [entry, is_new] = successors.try_emplace(block, Successor{&*block->getFirstNonPHIIt()});
    if (is_new)
      entry->second.predecessors.insert_range(llvm::predecessors(block));
    entry->second.known.push_back({source_fragment_of(*model),
                                   {description.operands.begin(), description.operands.end()},
                                   description.ops});
  }
}

Corrections ThreadWatch::check() && {
  Corrections corrections(function);
  llvm::DenseMap<llvm::DebugVariable, Record *> models;
  std::optional<llvm::DominatorTree> dominators;
  for (auto &[old_block, successor] : successors) {
    auto *first = llvm::cast_or_null<llvm::Instruction>(
        static_cast<llvm::Value *>(successor.first_instruction));
    if (!first || first->getParent() != old_block || first != &*old_block->getFirstNonPHIIt() ||
        llvm::all_of(llvm::predecessors(old_block), [&](const llvm::BasicBlock *from) {
          return successor.predecessors.contains(from);
        }))
      continue;
    if (!dominators) {
      dominators.emplace(function);
      for (Record *record : true_records(function))
        models.try_emplace(source_fragment_of(*record), record);
    }
    // On a new path, a value that the copied block computed is another one.
    auto is_there = [&](const llvm::Value *operand) {
      return operand && dominators->dominates(operand, first);
    };
    for (Known &known : successor.known)
      if (Record *model = models.lookup(known.variable);
          model && llvm::all_of(known.operands, is_there))
        corrections.insert(*model, *first,
                           {{known.operands.begin(), known.operands.end()}, std::move(known.ops)},
                           Fault::none);
  }
  return corrections;
}

} // namespace dwarfcov
