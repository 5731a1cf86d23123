// Remembers which step each instruction was when the trackers ran. Later passes delete, add and
// move instructions, and reuse the memory of those that they delete.
#pragma once

#include "passes/machine/flow_graph.h"
#include "passes/machine/instructions.h"

#include "llvm/ADT/BitVector.h"

namespace dwarfcov {

class StepIndex final : private llvm::MachineFunction::Delegate {
public:
  struct Block {
    Step begin = 0;
    Step end = 0;
  };

  explicit StepIndex(const FlowGraph &graph)
      : blocks(graph.instructions.size()), has_code(graph.instructions.size()) {
    for (const Node &node : llvm::drop_begin(graph.nodes))
      by_block.try_emplace(node.block, Block{node.begin}).first->second.end = node.end;
    for (auto [step, head] : llvm::enumerate(graph.instructions)) {
      blocks[step] = by_block[head->getParent()];
      if (head->isMetaInstruction())
        continue;
      has_code.set(step);
      for (const llvm::MachineInstr &member : bundle_members(*head))
        steps[&member] = step;
    }
  }

  /// The function must tell us of deletions from when the trackers ran until it is printed.
  void start_watching(llvm::MachineFunction &function) { function.setDelegate(this); }
  void stop_watching(llvm::MachineFunction &function) { function.resetDelegate(this); }

  /// Returns `none` for an instruction that is new.
  Step step_of(const llvm::MachineInstr *instruction) const {
    return steps.lookup_or(instruction, none);
  }
  Block block_of(Step step) const { return blocks[step]; }
  /// A block that is new has no steps.
  Block steps_of(const llvm::MachineBasicBlock &block) const { return by_block.lookup(&block); }
  /// The first step from `begin` up to `end` that was an instruction with code, or `none`.
  Step first_with_code(Step begin, Step end) const { return has_code.find_first_in(begin, end); }
  size_t size() const { return blocks.size(); }

private:
  void MF_HandleInsertion(llvm::MachineInstr & /*instruction*/) override {}
  void MF_HandleRemoval(llvm::MachineInstr &instruction) override { steps.erase(&instruction); }

  llvm::DenseMap<const llvm::MachineInstr *, Step> steps;
  llvm::DenseMap<const llvm::MachineBasicBlock *, Block> by_block;
  std::vector<Block> blocks;
  llvm::BitVector has_code;
};

} // namespace dwarfcov
