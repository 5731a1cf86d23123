// Finds divergent regions from post-dominators, and ends the locations that do not outlast them.
#include "passes/arch/amdgpu/divergence.h"

#include "passes/arch/amdgpu/moves.h"
#include "passes/arch/amdgpu/records.h"
#include "passes/arch/amdgpu/registers.h"
#include "passes/machine/instructions.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/MachinePostDominators.h"

namespace dwarfcov::amdgpu {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

const llvm::TargetRegisterInfo &registers_of(const MachineInstr &instruction) {
  return *instruction.getMF()->getSubtarget().getRegisterInfo();
}

bool ends_in_divergent_branch(const MachineBasicBlock &block) {
  return llvm::any_of(block.terminators(), [](const MachineInstr &branch) {
    return opcode_name(branch).starts_with("S_CBRANCH_EXEC");
  });
}

std::vector<MachineBasicBlock *> blocks_between(MachineBasicBlock &branching,
                                                const MachineBasicBlock *join) {
  llvm::SetVector<MachineBasicBlock *, std::vector<MachineBasicBlock *>> blocks;
  for (size_t done = 0; done <= blocks.size(); ++done)
    for (MachineBasicBlock *next : (done == 0 ? &branching : blocks[done - 1])->successors())
      if (next != join)
        blocks.insert(next);
  return blocks.takeVector();
}

/// Whether the instruction enables threads, as at the end of an `if` or a loop, and at an `else`.
bool switches_threads_on(const MachineInstr &instruction) {
  llvm::StringRef name = opcode_name(instruction);
  if (name.starts_with("S_OR_SAVEEXEC") || name.starts_with("S_ANDN2_SAVEEXEC"))
    return instruction.getOperand(1).isReg();
  return name.starts_with("S_OR_B") &&
         llvm::StringRef(registers_of(instruction).getName(instruction.getOperand(0).getReg()))
             .starts_with("EXEC");
}

bool is_shared_by_wave(const MachineInstr &record) {
  return llvm::any_of(record.debug_operands(), [&](const llvm::MachineOperand &operand) {
    return operand.isReg() && operand.getReg() && !is_frame_register(operand) &&
           is_in_bank(registers_of(record), operand.getReg(), Bank::scalar);
  });
}

/// Tail duplication copies a join into the end of a block, where the flow graph does not show it.
/// Returns the instructions that enable threads beyond those that `regions` account for.
llvm::DenseMap<MachineBasicBlock *, llvm::SmallVector<MachineInstr *, 1>>
find_hidden_joins(const std::vector<DivergentRegion> &regions) {
  llvm::DenseMap<MachineBasicBlock *, int> expected;
  for (const DivergentRegion &region : regions)
    ++expected[region.join];
  llvm::DenseMap<MachineBasicBlock *, llvm::SmallVector<MachineInstr *, 1>> hidden;
  for (MachineBasicBlock &block : *regions[0].branching->getParent())
    for (MachineInstr &instruction : block)
      if (switches_threads_on(instruction) && --expected[&block] < 0)
        hidden[&block].push_back(&instruction);
  return hidden;
}

} // namespace

std::vector<DivergentRegion> find_divergent_regions(llvm::MachineFunction &function) {
  llvm::MachinePostDominatorTree post_dominators(function);
  std::vector<DivergentRegion> regions;
  llvm::DenseSet<const MachineBasicBlock *> skipped_by_some;
  for (MachineBasicBlock &branching : function) {
    if (!ends_in_divergent_branch(branching))
      continue;
    MachineBasicBlock *join = post_dominators.getNode(&branching)->getIDom()->getBlock();
    regions.push_back({&branching, blocks_between(branching, join), join});
    // Every thread runs a loop at least once, and leaves it by an edge that is never deleted.
    if (!llvm::is_contained(regions.back().blocks, &branching))
      skipped_by_some.insert_range(regions.back().blocks);
  }
  for (MachineBasicBlock &block : function)
    if (!skipped_by_some.contains(&block))
      llvm::for_each(block, mark_as_reaching_all_threads);
  return regions;
}

void end_locations_at_reconvergence(const std::vector<DivergentRegion> &regions) {
  if (regions.empty())
    return;
  auto hidden_joins = find_hidden_joins(regions);
  // Each ending goes after the instruction in its key, or at the block's start if that is null.
  llvm::MapVector<std::tuple<MachineBasicBlock *, MachineInstr *, llvm::DebugVariable>,
                  const MachineInstr *>
      endings;
  for (const DivergentRegion &region : regions) {
    bool has_lost_its_branch = region.branching->succ_size() < 2;
    std::vector<MachineInstr *> hidden;
    for (MachineBasicBlock *block : region.blocks)
      llvm::append_range(hidden, hidden_joins.lookup(block));
    for (const MachineBasicBlock *block : region.blocks) {
      for (const MachineInstr &record : *block) {
        if (!record.isDebugValue() || record.isUndefDebugValue())
          continue;
        if (region.join && (has_lost_its_branch || is_shared_by_wave(record)))
          endings[{region.join, nullptr, variable_of(record)}] = &record;
        for (MachineInstr *join : hidden)
          endings[{join->getParent(), join, variable_of(record)}] = &record;
      }
    }
  }
  for (auto [place, record] : endings) {
    auto [block, after, variable] = place;
    block->insert(after ? std::next(MachineBasicBlock::iterator(after)) : block->begin(),
                  build_record(*record, {}, variable.getFragment()));
  }
}

} // namespace dwarfcov::amdgpu
