// At the join, a variable gets the value that all paths agree on, a phi that merges theirs, a
// choice by the branch's condition, or else none.
#include "passes/optimizer/dropped_blocks.h"

#include "passes/optimizer/describe.h"
#include "passes/optimizer/scopes.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace dwarfcov {
namespace {

using llvm::BasicBlock;

constexpr int most_light_instructions = 8;
constexpr size_t most_blocks_searched = 256;

bool is_light(const BasicBlock &block) {
  int count = 0;
  for (const llvm::Instruction &instruction : block) {
    if (llvm::isa<llvm::PHINode>(instruction) || instruction.isLifetimeStartOrEnd())
      continue;
    if (++count > most_light_instructions ||
        (llvm::isa<llvm::CallBase>(instruction) && instruction.mayHaveSideEffects()))
      return false;
  }
  return !block.isEntryBlock();
}

/// Whether the block has no code, and cannot hand its records to the one before it.
bool is_empty_edge(const BasicBlock &block) {
  const BasicBlock *before = block.getSinglePredecessor();
  return block.getFirstNonPHIOrDbgOrLifetime()->isTerminator() && block.getSingleSuccessor() &&
         !(before && before->getSingleSuccessor());
}

class Restater {
public:
  explicit Restater(llvm::Function &function) : function(function), corrections(function) {
    for (Record *record : true_records(function)) {
      const BasicBlock *block = record->getParent();
      llvm::DebugVariable variable(record);
      Instance &instance = instances[instance_of(*record)];
      instance.is_in_memory |=
          record->isDbgDeclare() || (record->isDbgAssign() && !record->isKillAddress());
      if (!llvm::is_contained(instance.fragments, variable.getFragmentOrDefault()))
        instance.fragments.push_back(variable.getFragmentOrDefault());

      auto [entry, is_new] = assigned.try_emplace({block, variable});
      if (is_new) {
        entry->second.is_at_start =
            record->getInstruction() == &*block->getFirstNonPHIOrDbgOrLifetime() ||
            record->getInstruction() == &*block->getFirstNonPHIIt();
        variables[block].push_back(record);
      }
      entry->second.last = record;
    }
  }

  Corrections run() && {
    for (BasicBlock *block : llvm::ReversePostOrderTraversal<llvm::Function *>(&function))
      if (variables.contains(block) && is_light(*block))
        for (BasicBlock *join : llvm::successors(block))
          if (!join->getUniquePredecessor() && !join->isEHPad())
            for (Record *model : llvm::to_vector(variables[block]))
              restate(*model, *block, *join);
    return std::move(corrections);
  }

private:
  using Fragment = llvm::DIExpression::FragmentInfo;

  struct Instance {
    bool is_in_memory = false;
    llvm::SmallVector<Fragment, 1> fragments;
  };

  /// What one block does to one variable. Without a last record, it has only the one that we add.
  struct Assigned {
    bool is_at_start = false;
    const Record *last = nullptr;
    Description added = {};
  };

  void restate(Record &model, const BasicBlock &light, BasicBlock &join) {
    llvm::DebugVariable variable(&model);
    const Instance &instance = instances[instance_of(model)];
    auto found = assigned.find({&join, variable});
    if (instance.is_in_memory || (found != assigned.end() && found->second.is_at_start) ||
        !may_be_in_scope(join, instance_of(model)))
      return;

    llvm::SmallVector<std::pair<BasicBlock *, Description>, 2> arrivals;
    bool is_cut_alike =
        llvm::count_if(instance.fragments, [&](Fragment other) {
          return llvm::DIExpression::fragmentsOverlap(other, variable.getFragmentOrDefault());
        }) == 1;
    for (BasicBlock *from : llvm::predecessors(&join)) {
      std::optional<Description> value;
      if (!is_cut_alike || !find_value_at_end(*from, join, variable, value))
        return;
      if (value)
        arrivals.emplace_back(from, std::move(*value));
    }
    if (arrivals.empty())
      return;
    bool all_agree = llvm::all_equal(llvm::make_second_range(arrivals));
    if (all_agree && !is_empty_edge(light))
      return;

    Description description = all_agree ? arrivals[0].second : merge(join, arrivals, model);
    bool is_stale =
        !all_agree && is_empty_edge(light) && !description.is_plain() &&
        llvm::none_of(arrivals, [](const auto &each) { return each.second.operands.empty(); });
    corrections.insert(model, *join.getFirstNonPHIIt(), description,
                       is_stale ? Fault::stale : Fault::none);
    auto [entry, is_new] = assigned.try_emplace({&join, variable});
    entry->second.is_at_start = true;
    entry->second.added = std::move(description);
    if (is_new)
      variables[&join].push_back(&model);
  }

  /// Leaves `value` unset if the variable is unchanged on all paths from `join`, and makes it empty
  /// if paths disagree. Returns false if that takes too long to tell.
  bool find_value_at_end(const BasicBlock &block, const BasicBlock &join,
                         const llvm::DebugVariable &variable,
                         std::optional<Description> &value) const {
    llvm::SmallSetVector<const BasicBlock *, 16> seen;
    seen.insert(&block);
    for (size_t index = 0; index < seen.size() && index < most_blocks_searched; ++index) {
      auto found = assigned.find({seen[index], variable});
      if (found == assigned.end() && !seen[index]->isEntryBlock()) {
        if (seen[index] != &join)
          seen.insert_range(llvm::predecessors(seen[index]));
        continue;
      }
      Description here = found == assigned.end() ? Description()
                         : found->second.last    ? Description::of(*found->second.last)
                                                 : found->second.added;
      if (here.operands.empty() || (value && *value != here)) {
        value.emplace();
        return true;
      }
      value = std::move(here);
    }
    return seen.size() <= most_blocks_searched;
  }

  Description merge(BasicBlock &join, llvm::ArrayRef<std::pair<BasicBlock *, Description>> arrivals,
                    const Record &model) {
    if (!join.hasNPredecessors(arrivals.size()))
      return {};
    for (llvm::PHINode &phi : join.phis()) {
      auto is_merged = [&](const std::pair<BasicBlock *, Description> &arrival) {
        return arrival.second ==
               Description{{phi.getIncomingValueForBlock(arrival.first)}, arrivals[0].second.ops};
      };
      if (llvm::all_of(arrivals, is_merged))
        return {{&phi}, arrivals[0].second.ops};
    }

    BasicBlock *if_true = nullptr;
    BasicBlock *if_false = nullptr;
    llvm::BranchInst *branch =
        arrivals.size() == 2 ? llvm::GetIfCondition(&join, if_true, if_false) : nullptr;
    if (!branch)
      return {};
    Formulas formulas(function.getDataLayout());
    uint64_t bits = model.getFragmentSizeInBits().value_or(0);
    bool is_first_true = arrivals[0].first == if_true;
    Formula choice = {.opcode = llvm::Instruction::Select,
                      .bits = uint8_t(bits),
                      .operands = {formulas.of(branch->getCondition()),
                                   formulas.of(arrivals[!is_first_true].second, bits),
                                   formulas.of(arrivals[is_first_true].second, bits)}};
    if (llvm::is_contained(choice.operands, none))
      return {};
    // The flags do not last, and the values of an arm are not there on the other path.
    return describe(formulas, formulas.add(choice), [&](FormulaId id) -> llvm::Value * {
      llvm::Value *value = formulas[id].value;
      const auto *instruction = llvm::dyn_cast_or_null<llvm::Instruction>(value);
      bool is_in_arm = instruction && instruction->getParent() != branch->getParent() &&
                       llvm::is_contained({if_true, if_false}, instruction->getParent());
      return is_in_arm || formulas[id].opcode == llvm::Instruction::ICmp ? nullptr : value;
    });
  }

  llvm::Function &function;
  Corrections corrections;
  llvm::DenseMap<VariableInstance, Instance> instances;
  llvm::DenseMap<std::pair<const BasicBlock *, llvm::DebugVariable>, Assigned> assigned;
  /// For each block, one record of each variable that it assigns.
  llvm::DenseMap<const BasicBlock *, llvm::SmallVector<Record *, 2>> variables;
};

} // namespace

Corrections restate_after_light_blocks(llvm::Function &function) {
  return function.size() < 3 ? Corrections(function) : Restater(function).run();
}

} // namespace dwarfcov
