// Walks down the dominator tree with each variable's current record, as SSA construction does.
#include "passes/keep/needs.h"

#include "passes/optimizer/formulas.h"

#include "llvm/Analysis/IteratedDominanceFrontier.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov::keep {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

/// How many steps `best` is trusted to compute a value in.
constexpr unsigned most_steps = 2;
constexpr unsigned most_callers = 64;

/// Which values the program still needs after an instruction.
class Liveness {
public:
  bool outlives(const Value &value, const Instruction &place) {
    auto [entry, is_new] = live_out.try_emplace(&value);
    if (is_new)
      entry->second = find_blocks(value);
    return entry->second.contains(place.getParent()) ||
           llvm::any_of(value.users(), [&](const llvm::User *user) {
             const auto *instruction = llvm::cast<Instruction>(user);
             return instruction->getParent() == place.getParent() &&
                    !llvm::isa<llvm::PHINode>(instruction) && place.comesBefore(instruction);
           });
  }

private:
  using Blocks = llvm::SmallPtrSet<const BasicBlock *, 4>;

  static Blocks find_blocks(const Value &value) {
    const auto *definition = llvm::dyn_cast<Instruction>(&value);
    const BasicBlock *home = definition ? definition->getParent() : nullptr;
    llvm::SmallVector<const BasicBlock *> pending;
    for (const llvm::Use &use : value.uses()) {
      const BasicBlock *block = llvm::cast<Instruction>(use.getUser())->getParent();
      if (const auto *phi = llvm::dyn_cast<llvm::PHINode>(use.getUser()))
        pending.push_back(phi->getIncomingBlock(use));
      else if (block != home)
        llvm::append_range(pending, llvm::predecessors(block));
    }
    Blocks blocks;
    while (!pending.empty())
      if (const BasicBlock *block = pending.pop_back_val();
          blocks.insert(block).second && block != home)
        llvm::append_range(pending, llvm::predecessors(block));
    return blocks;
  }

  llvm::DenseMap<const Value *, Blocks> live_out;
};

class NeedFinder {
public:
  NeedFinder(llvm::Function &function, llvm::DominatorTree &dominators)
      : dominators(dominators), formulas(function.getDataLayout(), Formulas::Addresses::computed) {
    llvm::MapVector<llvm::DebugVariable, llvm::SmallPtrSet<BasicBlock *, 2>> assigning;
    for (Record *record : true_records(function)) {
      auto *entry = assigning.try_emplace(llvm::DebugVariable(record)).first;
      entry->second.insert(record->getParent());
      variable_of[record] = entry - assigning.begin();
    }
    current.resize(assigning.size());
    for (auto [number, entry] : llvm::enumerate(assigning)) {
      auto &[variable, blocks] = entry;
      declared[{variable.getVariable()->getScope()->getNonLexicalBlockFileScope(),
                variable.getInlinedAt()}]
          .push_back(number);
      if (blocks.size() < 2)
        continue;
      llvm::ForwardIDFCalculator frontier(dominators);
      llvm::SmallVector<BasicBlock *> joins;
      frontier.setDefiningBlocks(blocks);
      frontier.calculate(joins);
      for (const BasicBlock *join : joins)
        merged[join].push_back(number);
    }
  }

  Needs run() && {
    llvm::DenseSet<const BasicBlock *> normal = list_blocks_outside_cleanups(*dominators.getRoot());
    // Each block that dominates the current one, with the length of the log before it.
    llvm::SmallVector<size_t> marks;
    for (auto node = llvm::df_begin(&dominators); node != llvm::df_end(&dominators); ++node) {
      for (; marks.size() >= node.getPathLength(); marks.pop_back())
        for (; log.size() > marks.back(); log.pop_back())
          current[log.back().first] = log.back().second;
      marks.push_back(log.size());
      if (normal.contains(node->getBlock()))
        visit(*node->getBlock());
    }
    return std::move(needs);
  }

private:
  void assign(unsigned variable, const Record *record) {
    log.emplace_back(variable, std::exchange(current[variable], record));
  }

  void visit(BasicBlock &block) {
    for (unsigned variable : merged.lookup(&block))
      assign(variable, nullptr);
    for (Instruction &instruction : block) {
      for (const Record &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
        if (auto found = variable_of.find(&record); found != variable_of.end())
          assign(found->second, &record);
      if (auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
          call && leaves_frame_in_backtraces(*call))
        visit_call(*call);
    }
  }

  static bool leaves_frame_in_backtraces(const llvm::CallBase &call) {
    // A copy of unknown length becomes a call, and is where many programs crash.
    const auto *copy = llvm::dyn_cast<llvm::MemIntrinsic>(&call);
    if (call.isInlineAsm() || (copy ? llvm::isa<llvm::Constant>(copy->getLength())
                                    : llvm::isa<llvm::IntrinsicInst>(call)))
      return false;
    const Instruction *next = call.getNextNode();
    while (next && next->isLifetimeStartOrEnd())
      next = next->getNextNode();
    const auto *end = llvm::dyn_cast_or_null<llvm::ReturnInst>(next);
    const Value *result = end ? end->getReturnValue() : nullptr;
    return !call.isTailCall() || !end ||
           (result && result != &call && !llvm::isa<llvm::UndefValue>(result));
  }

  void visit_call(llvm::CallBase &call) {
    llvm::SmallVector<Value *> values;
    for (const llvm::DILocation *place = call.getDebugLoc(); place; place = place->getInlinedAt())
      for (const llvm::DIScope *scope = place->getScope();
           llvm::isa_and_nonnull<llvm::DILocalScope>(scope); scope = scope->getScope())
        for (unsigned variable : declared.lookup({scope, place->getInlinedAt()}))
          if (const Record *record = current[variable];
              record && !record->isKillLocation() && !has_entry_value(*record))
            llvm::append_range(values, record->location_ops());

    // A formula's operands come before it, so each value is judged after all that may give it.
    std::vector<FormulaId> ids;
    for (Value *value : values)
      if (FormulaId id = formulas.of(value); id != none)
        ids.push_back(id);
    llvm::sort(ids);
    llvm::SmallPtrSet<const Value *, 8> saved;
    for (FormulaId id : ids) {
      Value *value = formulas[id].value();
      if (!value || is_known(id, call, saved, 0) || !dominators.dominates(value, &call) ||
          can_be_undone(*value, call))
        continue;
      saved.insert(value);
      needs[value].push_back(&call);
    }
  }

  /// Whether the record names an argument that a debugger will find in every caller.
  bool has_entry_value(const Record &record) {
    const auto *argument =
        record.hasArgList() ? nullptr : llvm::dyn_cast<llvm::Argument>(record.getValue());
    if (!argument || record.getDebugLoc()->getInlinedAt() || record.getFragment())
      return false;
    auto [entry, is_new] = is_kept_by_callers.try_emplace(argument);
    if (is_new)
      entry->second = do_callers_keep(*argument);
    return entry->second;
  }

  bool do_callers_keep(const llvm::Argument &argument) {
    const llvm::Function &function = *argument.getParent();
    const llvm::Triple &triple = function.getParent()->getTargetTriple();
    if (!function.hasLocalLinkage() || function.hasAddressTaken() ||
        triple.getArch() == llvm::Triple::x86 ||
        argument.getArgNo() >= (triple.isArch64Bit() ? 6 : 1) ||
        !argument.getType()->isIntOrPtrTy() || function.hasNUsesOrMore(most_callers))
      return false;
    return llvm::all_of(function.users(), [&](const llvm::User *user) {
      const auto *call = llvm::dyn_cast<llvm::CallBase>(user);
      const Value *given = call && leaves_frame_in_backtraces(*call)
                               ? call->getArgOperand(argument.getArgNo())
                               : nullptr;
      return given &&
             (llvm::isa<llvm::ConstantInt, llvm::ConstantPointerNull, llvm::AllocaInst>(given) ||
              (!llvm::isa<llvm::Constant>(given) && liveness.outlives(*given, *call)));
    });
  }

  bool is_known(FormulaId id, const llvm::CallBase &call,
                const llvm::SmallPtrSetImpl<const Value *> &saved, unsigned steps) {
    const Formula &formula = formulas[id];
    const Value *value = formula.value();
    if (formula.opcode == Formula::constant || llvm::isa_and_nonnull<llvm::Constant>(value))
      return steps == 0 || formula.opcode == Formula::constant;
    const auto *object = llvm::dyn_cast_or_null<llvm::AllocaInst>(value);
    const auto *argument = llvm::dyn_cast_or_null<llvm::Argument>(value);
    if (value && (saved.contains(value) || (object && object->isStaticAlloca()) ||
                  (argument && argument->hasByValAttr()) || liveness.outlives(*value, call)))
      return true;
    bool is_simple =
        !formula.is_real && !Instruction::isIntDivRem(formula.opcode) &&
        (Instruction::isBinaryOp(formula.opcode) || Instruction::isCast(formula.opcode));
    return is_simple && (steps < most_steps || !value) &&
           llvm::all_of(formula.operands, [&](FormulaId operand) {
             return is_known(operand, call, saved, steps + (value != nullptr));
           });
  }

  /// Whether the program keeps the value widened, or with a constant added.
  bool can_be_undone(const Value &value, const llvm::CallBase &call) {
    return llvm::any_of(value.users(), [&](const llvm::User *user) {
      const auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
      const auto *result = llvm::cast<Instruction>(user);
      bool is_reversible = llvm::isa<llvm::ZExtInst, llvm::SExtInst>(result) ||
                           (address && address->hasAllConstantIndices()) ||
                           (result->getOpcode() == Instruction::Add &&
                            llvm::isa<llvm::ConstantInt>(result->getOperand(1)));
      return is_reversible && dominators.dominates(result, &call) &&
             liveness.outlives(*result, call);
    });
  }

  llvm::DominatorTree &dominators;
  Formulas formulas;
  Liveness liveness;
  Needs needs;
  llvm::DenseMap<const llvm::Argument *, bool> is_kept_by_callers;
  /// Variables go by number. These give those of each scope, and those that a join leaves unknown.
  llvm::DenseMap<const Record *, unsigned> variable_of;
  llvm::DenseMap<std::pair<const llvm::DIScope *, const llvm::DILocation *>,
                 llvm::SmallVector<unsigned, 4>>
      declared;
  llvm::DenseMap<const BasicBlock *, llvm::SmallVector<unsigned, 4>> merged;
  std::vector<const Record *> current;
  /// Each change of `current`, with what it replaced.
  std::vector<std::pair<unsigned, const Record *>> log;
};

} // namespace

llvm::DenseSet<const BasicBlock *> list_blocks_outside_cleanups(const BasicBlock &entry) {
  llvm::SmallVector<const BasicBlock *> pending = {&entry};
  for (const BasicBlock &block : *entry.getParent())
    if (const llvm::LandingPadInst *pad = block.getLandingPadInst();
        pad && pad->getNumClauses() > 0)
      pending.push_back(&block);
  llvm::DenseSet<const BasicBlock *> blocks;
  while (!pending.empty())
    if (const BasicBlock *block = pending.pop_back_val(); blocks.insert(block).second)
      llvm::copy_if(llvm::successors(block), std::back_inserter(pending),
                    [](const BasicBlock *next) { return !next->isEHPad(); });
  return blocks;
}

Needs find_needs(llvm::Function &function, llvm::DominatorTree &dominators) {
  return NeedFinder(function, dominators).run();
}

} // namespace dwarfcov::keep
