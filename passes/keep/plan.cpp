// A value is saved in the coldest block that all its calls follow, or else on the way to each call.
// Slots are shared as a linear scan shares registers. If that ever overwrites a value too soon, the
// tracker sees it, and the variable is merely missing.
#include "passes/keep/plan.h"

#include "passes/keep/needs.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"

namespace dwarfcov::keep {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

/// What the bytes of one more store are worth, in runs of it for each call of the function.
constexpr double cost_of_code = 0.5;

class Planner {
public:
  explicit Planner(llvm::Function &function)
      : function(function), dominators(function), loops(dominators),
        chances(function, loops, nullptr, &dominators), frequencies(function, chances, loops) {}

  std::vector<Backup> run() && {
    for (auto &[value, calls] : find_needs(function, dominators))
      place(*value, calls);
    if (backups.empty())
      return {};
    share_slots();
    auto planned = llvm::make_first_range(backups);
    return {planned.begin(), planned.end()};
  }

private:
  using Calls = llvm::SmallVector<llvm::CallBase *, 2>;

  double cost_of(const BasicBlock &block) const {
    return cost_of_code + double(frequencies.getBlockFreq(&block).getFrequency()) /
                              double(frequencies.getEntryFreq().getFrequency());
  }

  /// The best block from the value's definition down to `last`. Of equals it is the latest, so that
  /// an early return needs no frame.
  BasicBlock *coldest_above(const llvm::Value &value, BasicBlock *last) const {
    const auto *definition = llvm::dyn_cast<Instruction>(&value);
    BasicBlock *best = last;
    for (const llvm::DomTreeNode *node = dominators[last]; node; node = node->getIDom()) {
      BasicBlock *block = node->getBlock();
      bool is_home = definition && definition->getParent() == block;
      if ((is_home && definition->isTerminator()) || (block->isEHPad() && !block->isLandingPad()))
        break;
      if (cost_of(*block) < cost_of(*best))
        best = block;
      if (is_home)
        break;
    }
    return best;
  }

  void place(llvm::Value &value, const Calls &calls) {
    BasicBlock *common = calls.front()->getParent();
    // A call comes after those that dominate it.
    llvm::SmallMapVector<BasicBlock *, Calls, 2> apart;
    double cost_apart = 0;
    for (llvm::CallBase *call : calls) {
      common = dominators.findNearestCommonDominator(common, call->getParent());
      auto *served = llvm::find_if(apart, [&](const auto &each) {
        return dominators.dominates(each.first, call->getParent());
      });
      if (served == apart.end()) {
        served = apart.try_emplace(coldest_above(value, call->getParent())).first;
        cost_apart += cost_of(*served->first);
      }
      served->second.push_back(call);
    }
    if (BasicBlock *once = coldest_above(value, common); cost_of(*once) <= cost_apart)
      return add(value, *once, calls);
    for (auto &[block, served] : apart)
      add(value, *block, served);
  }

  void add(llvm::Value &value, BasicBlock &block, const Calls &calls) {
    auto *definition = llvm::dyn_cast<Instruction>(&value);
    auto place = block.getFirstInsertionPt();
    if (definition && definition->getParent() == &block && !llvm::isa<llvm::PHINode>(definition))
      place = std::next(definition->getIterator());
    if (place != block.end() && dominators.dominates(&value, &*place))
      backups.emplace_back(Backup{&value, &*place, 0}, calls);
  }

  void share_slots() {
    llvm::DenseMap<const Instruction *, unsigned> positions;
    llvm::DenseMap<const llvm::Loop *, unsigned> loop_ends;
    for (const BasicBlock *block : llvm::ReversePostOrderTraversal<llvm::Function *>(&function)) {
      for (const Instruction &instruction : *block)
        positions.try_emplace(&instruction, positions.size());
      for (const llvm::Loop *loop = loops[block]; loop; loop = loop->getParentLoop())
        loop_ends[loop] = positions.size();
    }
    std::ranges::sort(backups, [&](const auto &one, const auto &other) {
      return positions[one.first.place] < positions[other.first.place];
    });

    std::vector<unsigned> slot_ends;
    for (auto &[backup, calls] : backups) {
      unsigned end = 0;
      for (const llvm::CallBase *call : calls) {
        end = std::max(end, positions[call]);
        for (const llvm::Loop *loop = loops[call->getParent()];
             loop && !loop->contains(backup.place); loop = loop->getParentLoop())
          end = std::max(end, loop_ends[loop]);
      }
      backup.slot =
          llvm::find_if(slot_ends, [&](unsigned busy) { return busy < positions[backup.place]; }) -
          slot_ends.begin();
      slot_ends.resize(std::max<size_t>(slot_ends.size(), backup.slot + 1));
      slot_ends[backup.slot] = end;
    }
  }

  llvm::Function &function;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::BranchProbabilityInfo chances;
  llvm::BlockFrequencyInfo frequencies;
  std::vector<std::pair<Backup, Calls>> backups;
};

} // namespace

std::vector<Backup> plan_backups(llvm::Function &function) { return Planner(function).run(); }

} // namespace dwarfcov::keep
