// At the join, a variable gets the value that all paths agree on, a phi that merges theirs, a
// choice by the branch's condition, or else none.
#include "passes/optimizer/joins.h"

#include "passes/llvm_versions.h"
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

/// Whether some path to the block may tell which way it branches. Its only predecessor may be
/// merged into it first.
bool may_be_threaded(const BasicBlock &block) {
  const BasicBlock *before = block.getSinglePredecessor();
  return !block.getUniqueSuccessor() && (!before || is_light(*before));
}

/// Whether a pass may leave a path to `join` without the records of `light`.
bool may_lose_records(const BasicBlock &light, const BasicBlock &join, bool may_thread) {
  return !join.isEHPad() &&
         (!join.getUniquePredecessor() || (may_thread && may_be_threaded(light)));
}

/// Most variables belong to an inlined call that has ended at the join, and need not be followed.
llvm::DenseSet<VariableInstance> list_assigned_before_joins(llvm::Function &function,
                                                            bool may_thread) {
  llvm::DenseSet<VariableInstance> instances;
  for (BasicBlock &block : function) {
    if (!is_light(block))
      continue;
    for (const BasicBlock *join : llvm::successors(&block))
      if (may_lose_records(block, *join, may_thread))
        for (const llvm::Instruction &instruction : block)
          for (const Record &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
            if (VariableInstance instance = instance_of(record);
                !instances.contains(instance) && may_be_in_scope(*join, instance))
              instances.insert(instance);
  }
  return instances;
}

/// The record that ends a variable at a join has poison of this width. A later pass may make the
/// phi that was missing, and we can then tell it from the assignment of an unknown value.
constexpr unsigned unmerged_bits = 2;

class Restater {
public:
  /// `records` are the true ones of the variables to restate.
  Restater(llvm::Function &function, llvm::ArrayRef<Record *> records)
      : function(function), corrections(function) {
    for (Record *record : records) {
      const BasicBlock *block = record->getParent();
      llvm::DebugVariable variable(record);
      Instance &instance = instances[instance_of(*record)];
      instance.is_in_memory |= names_home(*record);
      if (!llvm::is_contained(instance.fragments, variable.getFragmentOrDefault()))
        instance.fragments.push_back(variable.getFragmentOrDefault());

      auto [entry, is_new] = assigned.try_emplace({block, variable});
      if (is_new) {
        entry->second.is_at_start =
            record->getInstruction() == &*block->getFirstNonPHIOrDbgOrLifetime() ||
            record->getInstruction() == &*block->getFirstNonPHIIt();
        if (entry->second.is_at_start && record->isKillLocation() &&
            record->getNumVariableLocationOps() == 1 && record->getVariableLocationOp(0) &&
            record->getVariableLocationOp(0)->getType()->isIntegerTy(unmerged_bits))
          entry->second.unmerged = record;
        variables[block].push_back(record);
        models.try_emplace(variable, record);
      }
      entry->second.last = record;
      if (!record->isKillLocation() && record->getNumVariableLocationOps() == 1 &&
          !llvm::isa<llvm::Constant>(record->getVariableLocationOp(0)))
        by_operand[record->getVariableLocationOp(0)].push_back(record);
    }
  }

  Corrections after_light_blocks(EndsAtJoins &added_ends,
                                 std::vector<ValueAtStart> *agreed_values) && {
    ends = &added_ends;
    agreed = agreed_values;
    for (BasicBlock *block : llvm::ReversePostOrderTraversal<llvm::Function *>(&function))
      if (variables.contains(block) && is_light(*block))
        for (BasicBlock *join : llvm::successors(block))
          if (may_lose_records(*block, *join, agreed))
            for (Record *model : llvm::to_vector(variables[block]))
              restate(*model, block, *join);
    return std::move(corrections);
  }

  Corrections at_phis() && {
    llvm::ReversePostOrderTraversal<llvm::Function *> order(&function);
    // What a loop carries around is only known in the second round.
    for (int round = 0; round < 2; ++round) {
      for (BasicBlock *join : order) {
        if (join->isEHPad())
          continue;
        llvm::SmallDenseSet<llvm::DebugVariable> tried;
        for (llvm::PHINode &phi : join->phis())
          for (llvm::Value *incoming : phi.incoming_values())
            for (Record *model : by_operand.lookup(incoming))
              if (tried.insert(llvm::DebugVariable(model)).second)
                restate(*model, nullptr, *join);
      }
    }
    return std::move(corrections);
  }

  Corrections after_suspensions() && {
    for (BasicBlock &block : function) {
      const auto *choice = llvm::dyn_cast<llvm::SwitchInst>(block.getTerminator());
      const auto *call =
          choice ? llvm::dyn_cast<llvm::IntrinsicInst>(choice->getCondition()) : nullptr;
      if (!call || call->getIntrinsicID() != llvm::Intrinsic::coro_suspend)
        continue;
      for (auto &[variable, model] : models) {
        std::optional<Description> value;
        if (is_in_scope(call->getDebugLoc(), instance_of(*model)) && can_restate(*model) &&
            find_value_at_end(block, nullptr, variable, value) && value && !value->operands.empty())
          corrections.insert(*model, *block.getTerminator(), std::move(*value), Fault::none);
      }
    }
    return std::move(corrections);
  }

private:
  using Fragment = llvm::DIExpression::FragmentInfo;

  using Arrival = std::pair<BasicBlock *, Description>;

  struct Instance {
    bool is_in_memory = false;
    llvm::SmallVector<Fragment, 1> fragments;
  };

  /// What one block does to one variable. Without a last record, it has only the one that we add.
  struct Assigned {
    bool is_at_start = false;
    Record *unmerged = nullptr;
    const Record *last = nullptr;
    Description added = {};
  };

  /// Whether the variable is in values, and no other fragment overlaps this one.
  bool can_restate(const Record &model) const {
    const Instance &instance = instances.at(instance_of(model));
    return !instance.is_in_memory &&
           llvm::count_if(instance.fragments, [&](Fragment other) {
             return llvm::DIExpression::fragmentsOverlap(
                 other, llvm::DebugVariable(&model).getFragmentOrDefault());
           }) == 1;
  }

  /// Without a `light` block, this adds only a record that names a phi.
  void restate(Record &model, BasicBlock *light, BasicBlock &join) {
    llvm::DebugVariable variable(&model);
    Assigned here = assigned.lookup({&join, variable});
    if (!can_restate(model) || (here.is_at_start && (light || !here.unmerged)) ||
        !may_be_in_scope(join, instance_of(model)))
      return;

    llvm::SmallVector<Arrival, 2> arrivals;
    for (BasicBlock *from : llvm::predecessors(&join)) {
      std::optional<Description> value;
      if (!find_value_at_end(*from, &join, variable, value))
        return;
      if (value)
        arrivals.emplace_back(from, std::move(*value));
    }
    if (arrivals.empty())
      return;
    bool all_agree = llvm::all_equal(llvm::make_second_range(arrivals));
    bool is_dropped = light && is_empty_edge(*light);
    if (all_agree && !is_dropped) {
      if (agreed && may_be_threaded(*light) && !arrivals[0].second.operands.empty())
        agreed->push_back({&join, &model, arrivals[0].second});
      return;
    }
    Description description = all_agree ? arrivals[0].second : merge_by_phi(join, arrivals);
    Fault fault = Fault::none;
    if (!all_agree && description.operands.empty()) {
      if (!light)
        return;
      description = merge_by_condition(join, arrivals, model);
      if (is_dropped &&
          llvm::none_of(arrivals, [](const Arrival &each) { return each.second.operands.empty(); }))
        fault = Fault::stale;
      else
        ends->watch(*light, model);
    }
    if (!light)
      by_operand[description.operands[0]].push_back(&model);
    if (here.unmerged) {
      corrections.replace(*here.unmerged, description, Fault::none);
    } else if (description.operands.empty()) {
      llvm::Value *poison =
          llvm::PoisonValue::get(llvm::Type::getIntNTy(function.getContext(), unmerged_bits));
      corrections.insert(model, *join.getFirstNonPHIIt(), Description::of(poison), fault);
      ends->add(join, model);
    } else {
      corrections.insert(model, *join.getFirstNonPHIIt(), description, fault);
    }
    auto [entry, is_new] = assigned.try_emplace({&join, variable});
    if (std::exchange(entry->second.unmerged, nullptr) == entry->second.last)
      entry->second.last = nullptr;
    entry->second.is_at_start = true;
    entry->second.added = std::move(description);
    if (is_new)
      variables[&join].push_back(&model);
  }

  /// Leaves `value` unset if the variable is unchanged on all paths from `join`, and makes it empty
  /// if paths disagree. Returns false if that takes too long to tell.
  bool find_value_at_end(const BasicBlock &block, const BasicBlock *join,
                         const llvm::DebugVariable &variable,
                         std::optional<Description> &value) const {
    llvm::SmallSetVector<const BasicBlock *, 16> seen;
    seen.insert(&block);
    for (size_t index = 0; index < seen.size() && index < most_blocks_searched; ++index) {
      auto found = assigned.find({seen[index], variable});
      if (found == assigned.end() && !seen[index]->isEntryBlock()) {
        if (seen[index] != join)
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

  static Description merge_by_phi(BasicBlock &join, llvm::ArrayRef<Arrival> arrivals) {
    if (!join.hasNPredecessors(arrivals.size()))
      return {};
    for (llvm::PHINode &phi : join.phis()) {
      auto is_merged = [&](const Arrival &arrival) {
        return arrival.second ==
               Description{{phi.getIncomingValueForBlock(arrival.first)}, arrivals[0].second.ops};
      };
      if (llvm::all_of(arrivals, is_merged))
        return {{&phi}, arrivals[0].second.ops};
    }
    return {};
  }

  Description merge_by_condition(BasicBlock &join, llvm::ArrayRef<Arrival> arrivals,
                                 const Record &model) const {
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
      llvm::Value *value = formulas[id].value();
      const auto *instruction = llvm::dyn_cast_or_null<llvm::Instruction>(value);
      bool is_in_arm = instruction && instruction->getParent() != branch->getParent() &&
                       llvm::is_contained({if_true, if_false}, instruction->getParent());
      return is_in_arm || formulas[id].opcode == llvm::Instruction::ICmp ? nullptr : value;
    });
  }

  llvm::Function &function;
  Corrections corrections;
  EndsAtJoins *ends = nullptr;
  std::vector<ValueAtStart> *agreed = nullptr;
  llvm::DenseMap<VariableInstance, Instance> instances;
  llvm::DenseMap<std::pair<const BasicBlock *, llvm::DebugVariable>, Assigned> assigned;
  /// For each block, one record of each variable that it assigns.
  llvm::DenseMap<const BasicBlock *, llvm::SmallVector<Record *, 2>> variables;
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<Record *, 1>> by_operand;
  llvm::MapVector<llvm::DebugVariable, Record *> models;
};

} // namespace

void EndsAtJoins::add(BasicBlock &join, const Record &model) {
  auto [entry, is_new] = joins.try_emplace(&join, Join{&join});
  if (is_new)
    for (BasicBlock *from : llvm::predecessors(&join))
      entry->second.branches.emplace_back(from->getTerminator(),
                                          from->getTerminator()->getOperand(0));
  entry->second.shadows.emplace_back(shadow_of(model.getVariable()), model.getFragment(),
                                     model.getDebugLoc()->getInlinedAt());
}

void EndsAtJoins::watch(BasicBlock &light, const Record &model) {
  watched.emplace_back(&light, instance_of(model).first);
}

void EndsAtJoins::report_dropped(FaultListener listener) const {
  for (const auto &[block, variable] : watched)
    if (!block)
      listener(*variable, Fault::doubtful);
}

void EndsAtJoins::take_back_needless() && {
  for (Join &join : llvm::make_second_range(joins)) {
    auto *block = llvm::cast_or_null<BasicBlock>(static_cast<llvm::Value *>(join.block));
    auto is_unchanged = [&](const std::pair<llvm::WeakVH, const llvm::Value *> &saved) {
      const auto *branch =
          llvm::cast_or_null<llvm::Instruction>(static_cast<llvm::Value *>(saved.first));
      return branch && branch->getOperand(0) == saved.second &&
             llvm::is_contained(llvm::successors(branch), block);
    };
    if (!block || !block->hasNPredecessors(join.branches.size()) ||
        !llvm::all_of(join.branches, is_unchanged))
      continue;
    for (Record &record : llvm::make_early_inc_range(
             llvm::filterDbgVars(block->getFirstNonPHIIt()->getDbgRecordRange()))) {
      if (auto *found = llvm::find(join.shadows, llvm::DebugVariable(&record));
          found != join.shadows.end()) {
        join.shadows.erase(found);
        if (record.isKillLocation())
          record.eraseFromParent();
      }
    }
  }
}

Corrections restate_after_light_blocks(llvm::Function &function, EndsAtJoins &ends,
                                       std::vector<ValueAtStart> *agreed) {
  std::vector<Record *> records =
      true_records(function, list_assigned_before_joins(function, agreed));
  return function.size() < 3 || records.empty()
             ? Corrections(function)
             : Restater(function, records).after_light_blocks(ends, agreed);
}

Corrections restate_after_suspensions(llvm::Function &function) {
  return Restater(function, true_records(function)).after_suspensions();
}

Corrections restate_at_phis(llvm::Function &function) {
  llvm::DenseSet<VariableInstance> reaching_phis;
  llvm::SmallPtrSet<const llvm::Value *, 16> seen;
  for (BasicBlock &block : function)
    for (llvm::PHINode &phi : block.phis())
      for (llvm::Value *incoming : phi.incoming_values())
        if (!llvm::isa<llvm::Constant>(incoming) && seen.insert(incoming).second)
          for (const Record *record : records_that_use(*incoming))
            reaching_phis.insert(instance_of(*record));
  return function.size() < 3 ? Corrections(function)
                             : Restater(function, true_records(function, reaching_phis)).at_phis();
}

} // namespace dwarfcov
