// A lifted record repeats the one before it, if the loop's header says what the next turn gets.
#include "passes/optimizer/latch_watch.h"

#include "llvm/Analysis/LoopInfo.h"

namespace dwarfcov {

LatchWatch::LatchWatch(const llvm::Loop &loop)
    : function(*loop.getHeader()->getParent()), header(loop.getHeader()),
      latch(loop.getLoopLatch()) {
  llvm::BasicBlock *last = loop.getLoopLatch();
  const llvm::BasicBlock *test = last ? last->getSinglePredecessor() : nullptr;
  if (!test || !last->getSingleSuccessor() || !loop.isLoopExiting(test))
    return;
  for (llvm::Instruction &instruction : *last)
    for (const Record &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
      if (record.isDbgValue())
        records.emplace_back(&record, llvm::DebugVariable(&record));
}

Corrections LatchWatch::check() && {
  Corrections corrections(function);
  if (latch || records.empty())
    return corrections;
  auto is_lifted = [&](const Record *record) {
    return llvm::is_contained(records, std::pair(record, llvm::DebugVariable(record)));
  };
  // For each variable, its last record that was not lifted in each block.
  llvm::DenseMap<std::pair<llvm::DebugVariable, const llvm::Value *>, const Record *> earlier;
  llvm::DenseSet<llvm::DebugVariable> set_by_header;
  llvm::SmallVector<Record *> lifted;
  for (Record *record : true_records(function)) {
    if (is_lifted(record)) {
      lifted.push_back(record);
      continue;
    }
    earlier[{llvm::DebugVariable(record), record->getParent()}] = record;
    if (record->getParent() == header)
      set_by_header.insert(llvm::DebugVariable(record));
  }

  for (Record *record : lifted) {
    llvm::DebugVariable variable(record);
    const Record *previous = nullptr;
    if (set_by_header.contains(variable) && !variable.getFragment())
      for (const llvm::BasicBlock *block = record->getParent(); block && !previous;
           block = block->getSinglePredecessor())
        previous = earlier.lookup({variable, block});
    corrections.replace(
        *record, previous && previous->isDbgValue() ? Description::of(*previous) : Description(),
        Fault::doubtful);
  }
  return corrections;
}

} // namespace dwarfcov
