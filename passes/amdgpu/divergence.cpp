#include "passes/amdgpu/divergence.h"

#include "passes/amdgpu/moves.h"
#include "passes/amdgpu/records.h"
#include "passes/amdgpu/registers.h"
#include "passes/opcode_names.h"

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

std::vector<MachineBasicBlock *> blocks_between(MachineBasicBlock &parting,
                                                const MachineBasicBlock *meeting) {
  llvm::SetVector<MachineBasicBlock *, std::vector<MachineBasicBlock *>> blocks;
  for (size_t done = 0; done <= blocks.size(); ++done)
    for (MachineBasicBlock *next : (done == 0 ? &parting : blocks[done - 1])->successors())
      if (next != meeting)
        blocks.insert(next);
  return blocks.takeVector();
}

/// As at the end of an `if` or a loop, and at an `else`.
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

/// Tail duplication copies a meeting into the end of a block, where the flow graph shows no join.
/// These are the instructions that switch threads on beyond those that `regions` account for.
llvm::DenseMap<MachineBasicBlock *, llvm::SmallVector<MachineInstr *, 1>>
find_hidden_meetings(const std::vector<Region> &regions) {
  llvm::DenseMap<MachineBasicBlock *, int> expected;
  for (const Region &region : regions)
    ++expected[region.meeting];
  llvm::DenseMap<MachineBasicBlock *, llvm::SmallVector<MachineInstr *, 1>> hidden;
  for (MachineBasicBlock &block : *regions[0].parting->getParent())
    for (MachineInstr &instruction : block)
      if (switches_threads_on(instruction) && --expected[&block] < 0)
        hidden[&block].push_back(&instruction);
  return hidden;
}

} // namespace

std::vector<Region> find_divergent_regions(llvm::MachineFunction &function) {
  llvm::MachinePostDominatorTree post_dominators(function);
  std::vector<Region> regions;
  llvm::DenseSet<const MachineBasicBlock *> skipped_by_some;
  for (MachineBasicBlock &parting : function) {
    if (!ends_in_divergent_branch(parting))
      continue;
    MachineBasicBlock *meeting = post_dominators.getNode(&parting)->getIDom()->getBlock();
    regions.push_back({&parting, blocks_between(parting, meeting), meeting});
    // Every thread runs a loop at least once, and leaves it by an edge that is never deleted.
    if (!llvm::is_contained(regions.back().blocks, &parting))
      skipped_by_some.insert_range(regions.back().blocks);
  }
  for (MachineBasicBlock &block : function)
    if (!skipped_by_some.contains(&block))
      llvm::for_each(block, mark_as_reaching_all_threads);
  return regions;
}

void end_locations_where_threads_meet(const std::vector<Region> &regions) {
  if (regions.empty())
    return;
  auto hidden_meetings = find_hidden_meetings(regions);
  // An ending goes after an instruction, or without one at the start of the block.
  llvm::MapVector<std::tuple<MachineBasicBlock *, MachineInstr *, llvm::DebugVariable>,
                  const MachineInstr *>
      endings;
  for (const Region &region : regions) {
    bool has_lost_its_branch = region.parting->succ_size() < 2;
    std::vector<MachineInstr *> hidden;
    for (MachineBasicBlock *block : region.blocks)
      llvm::append_range(hidden, hidden_meetings.lookup(block));
    for (const MachineBasicBlock *block : region.blocks) {
      for (const MachineInstr &record : *block) {
        if (!record.isDebugValue() || record.isUndefDebugValue())
          continue;
        if (region.meeting && (has_lost_its_branch || is_shared_by_wave(record)))
          endings[{region.meeting, nullptr, variable_of(record)}] = &record;
        for (MachineInstr *meeting : hidden)
          endings[{meeting->getParent(), meeting, variable_of(record)}] = &record;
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
