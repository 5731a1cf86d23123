// A group has been merged if one of its calls is left, and has lost records if a block is gone.
#include "passes/optimizer/sink_watch.h"

#include "passes/optimizer/scopes.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

/// A longer block is seldom sunk whole.
constexpr size_t most_instructions = 12;

} // namespace

SinkWatch::SinkWatch(llvm::Function &function) : function(function) {
  for (llvm::BasicBlock &join : function)
    if (!join.isEHPad() && join.hasNPredecessorsOrMore(2))
      add_groups(join);
}

void SinkWatch::add_groups(llvm::BasicBlock &join) {
  llvm::SmallMapVector<const llvm::Value *, llvm::SmallVector<llvm::CallInst *, 2>, 4> by_callee;
  for (llvm::BasicBlock *from : llvm::predecessors(&join))
    if (from->getSingleSuccessor() && llvm::hasNItemsOrLess(*from, most_instructions))
      for (llvm::Instruction &instruction : *from)
        if (auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
            call && !llvm::isa<llvm::IntrinsicInst>(call))
          by_callee[call->getCalledFunction()].push_back(call);

  for (const auto &calls : llvm::make_second_range(by_callee)) {
    if (calls.front()->getParent() == calls.back()->getParent())
      continue;
    Group group;
    for (llvm::CallInst *call : calls) {
      group.calls.emplace_back(call);
      group.blocks.emplace_back(call->getParent());
      for (const llvm::Instruction &instruction :
           llvm::make_range(call->getParent()->begin(), std::next(call->getIterator())))
        for (const Record &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
          if (!names_home(record))
            group.assigned.insert(source_fragment_of(record));
    }
    if (!group.assigned.empty())
      groups.push_back(std::move(group));
  }
}

Corrections SinkWatch::check() && {
  llvm::SmallVector<std::pair<llvm::Instruction *, llvm::DebugVariable>> ends;
  llvm::DenseSet<VariableInstance> instances;
  for (Group &group : groups) {
    if (!llvm::is_contained(group.calls, nullptr) || !llvm::is_contained(group.blocks, nullptr))
      continue;
    for (auto [handle, block] : llvm::zip(group.calls, group.blocks)) {
      auto *call = llvm::dyn_cast_or_null<llvm::Instruction>(static_cast<llvm::Value *>(handle));
      if (!call || call->getParent() == block)
        continue;
      for (const llvm::DebugVariable &variable : group.assigned) {
        if (VariableInstance instance = {variable.getVariable(), variable.getInlinedAt()};
            is_in_scope(call->getDebugLoc(), instance)) {
          ends.emplace_back(call, variable);
          instances.insert(instance);
        }
      }
    }
  }

  llvm::DenseMap<llvm::DebugVariable, Record *> models;
  for (Record *record : true_records(function, instances))
    models.try_emplace(source_fragment_of(*record), record);
  Corrections corrections(function);
  for (auto [call, variable] : ends)
    if (Record *model = models.lookup(variable))
      corrections.insert(*model, *call, {}, Fault::none);
  return corrections;
}

} // namespace dwarfcov
