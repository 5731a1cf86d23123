// Keeps each detached record anchored while passes change the code, and writes it out at the end.
#include "passes/arch/amdgpu/detached_records.h"

#include "passes/arch/amdgpu/records.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"

namespace dwarfcov::amdgpu {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

/// The last instruction up to `index` in its block that has not been deleted.
MachineInstr *instruction_at(llvm::SlotIndex index, const llvm::SlotIndexes &indexes) {
  llvm::SlotIndex start = indexes.getMBBStartIdx(indexes.getMBBFromIndex(index));
  for (index = index.getBaseIndex(); index != start; index = index.getPrevIndex())
    if (MachineInstr *instruction = indexes.getInstructionFromIndex(index))
      return &*std::prev(llvm::getBundleEnd(instruction->getIterator()));
  return nullptr;
}

bool overlap(const MachineInstr &one, const MachineInstr &other) {
  return llvm::DebugVariableAggregate(variable_of(one)) ==
             llvm::DebugVariableAggregate(variable_of(other)) &&
         one.getDebugExpression()->fragmentsOverlap(other.getDebugExpression());
}

} // namespace

DetachedRecords::DetachedRecords(llvm::MachineFunction &function,
                                 std::vector<ScalarAssignment> assignments,
                                 const llvm::SlotIndexes &indexes)
    : function(function) {
  all.reserve(assignments.size());
  llvm::DenseMap<std::pair<llvm::DebugVariable, MachineBasicBlock *>, Detached *> latest;
  for (ScalarAssignment &assignment : assignments) {
    Detached *&last = latest[{assignment.variable, indexes.getMBBFromIndex(assignment.index)}];
    all.push_back({.assignment = std::move(assignment), .previous = last});
    last = &all.back();
    find_anchor(all.back(), indexes);
  }
  for (MachineBasicBlock &block : function)
    find_superseded_records(block);
  save_writers();
  function.setDelegate(this);
}

// A location goes after LLVM's own records at that place, and an ending before them.
void DetachedRecords::find_anchor(Detached &detached, const llvm::SlotIndexes &indexes) {
  const ScalarAssignment &assignment = detached.assignment;
  MachineBasicBlock &block = *indexes.getMBBFromIndex(assignment.index);
  detached.anchor = instruction_at(assignment.index, indexes);
  if (!assignment.parts.empty()) {
    auto next = detached.anchor ? std::next(detached.anchor->getIterator()) : block.instr_begin();
    for (; next != block.instr_end() && next->isDebugInstr(); ++next)
      detached.anchor = &*next;
    if (!detached.anchor && next != block.instr_end() &&
        llvm::none_of(assignment.parts, [&](llvm::MCRegister part) {
          return part && next->modifiesRegister(part, function.getSubtarget().getRegisterInfo());
        }))
      detached.anchor = &*next;
  }
  if (detached.anchor)
    by_anchor[detached.anchor].push_back(&detached);
}

// LLVM repeats the record of an inlined variable wherever its scope resumes.
void DetachedRecords::find_superseded_records(MachineBasicBlock &block) {
  llvm::DenseMap<llvm::DebugVariable, bool> has_our_location;
  for (MachineInstr &instruction : block.instrs()) {
    if (instruction.isUndefDebugValue() && has_our_location.lookup(variable_of(instruction)))
      superseded.insert(&instruction);
    for (const Detached *detached : anchored_at(instruction))
      has_our_location[detached->assignment.variable] = !detached->assignment.parts.empty();
  }
}

llvm::ArrayRef<DetachedRecords::Detached *>
DetachedRecords::anchored_at(const MachineInstr &instruction) const {
  auto found = by_anchor.find(&instruction);
  return found == by_anchor.end() ? llvm::ArrayRef<Detached *>() : found->second;
}

void DetachedRecords::MF_HandleRemoval(MachineInstr &instruction) {
  origins.erase(&instruction);
  superseded.erase(&instruction);
  llvm::SmallVector<Detached *, 2> moved(anchored_at(instruction));
  by_anchor.erase(&instruction);
  for (Detached *detached : moved) {
    detached->anchor = instruction.getPrevNode();
    if (detached->anchor)
      by_anchor[detached->anchor].push_back(detached);
  }
}

void DetachedRecords::save_writers() {
  unsigned position = 0;
  for (MachineBasicBlock &block : function) {
    LastWriters writers(block);
    for (const MachineInstr &instruction : block.instrs()) {
      writers.advance(instruction);
      if (instruction.isDebugValue())
        origins[&instruction] = {&block, ++position, writers.of(instruction)};
      for (Detached *detached : anchored_at(instruction))
        detached->origin = {&block, ++position, writers.of(detached->assignment.parts)};
    }
  }
}

void DetachedRecords::check_writers() {
  for (MachineBasicBlock &block : function) {
    LastWriters writers(block);
    for (const MachineInstr &instruction : block.instrs()) {
      writers.advance(instruction);
      for (Detached *detached : anchored_at(instruction))
        for (auto [part, writer] : llvm::zip(detached->assignment.parts, detached->origin.writers))
          if (writers.of(part)[0] != writer)
            part = {};
    }
  }
}

// If the next assignment has left the block with its anchor, some path would keep the old value.
void DetachedRecords::drop_unterminated_locations() {
  for (Detached &detached : all) {
    Detached *previous = detached.previous;
    if (previous && previous->anchor &&
        (!detached.anchor || detached.anchor->getParent() != previous->anchor->getParent()))
      previous->assignment.parts.clear();
  }
}

void DetachedRecords::write_record(const Detached &detached, MachineBasicBlock::iterator before) {
  const ScalarAssignment &assignment = detached.assignment;
  MachineBasicBlock &block = *detached.anchor->getParent();
  bool is_single = assignment.parts.size() == 1;
  MachineInstr &record = *llvm::BuildMI(
      block, before, assignment.location,
      function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::DBG_VALUE), false,
      is_single ? assignment.parts[0] : llvm::MCRegister(), assignment.variable.getVariable(),
      is_single ? assignment.expression
                : llvm::DIExpression::convertToUndefExpression(assignment.expression));
  llvm::SmallVector<MachineInstr *, 4> pieces = {&record};
  if (assignment.parts.size() > 1 && is_plain(*assignment.expression))
    pieces = replace_by_pieces(record, assignment.parts);
  for (auto [index, piece] : llvm::enumerate(pieces)) {
    Origin &origin =
        origins[piece] = {.block = detached.origin.block, .position = detached.origin.position};
    if (!piece->isUndefDebugValue())
      origin.writers = {detached.origin.writers[index]};
  }
}

void DetachedRecords::write_records() {
  function.resetDelegate(this);
  drop_unterminated_locations();
  for (MachineBasicBlock &block : function) {
    std::vector<std::pair<Detached *, MachineBasicBlock::iterator>> places;
    for (MachineInstr &instruction : block.instrs())
      for (Detached *detached : anchored_at(instruction))
        places.emplace_back(detached, instruction.isTerminator()
                                          ? block.getFirstTerminator()
                                          : MachineBasicBlock::iterator(
                                                llvm::getBundleEnd(instruction.getIterator())));
    for (auto [detached, before] : places)
      write_record(*detached, before);
  }
  for (MachineBasicBlock &block : function) {
    move_records_out_of_bundles(block);
    repair(block);
  }
}

void DetachedRecords::repair(MachineBasicBlock &block) const {
  LastWriters writers(block);
  llvm::DenseMap<llvm::DebugVariable, const Origin *> latest;
  llvm::SmallVector<MachineInstr *> waiting;
  auto has_its_value = [&](MachineInstr &record) {
    return writers.of(record) == origins.at(&record).writers;
  };

  for (auto next = block.begin(); next != block.end();) {
    MachineInstr &instruction = *next++;
    if (!instruction.isDebugValue()) {
      for (MachineInstr &member :
           llvm::make_range(instruction.getIterator(), next.getInstrIterator()))
        writers.advance(member);
      llvm::erase_if(waiting, [&](MachineInstr *record) {
        return has_its_value(*record) && (block.splice(next, &block, record), true);
      });
      continue;
    }
    // A record that was copied since has no origin. One that a later record has passed is stale.
    auto found = origins.find(&instruction);
    const Origin *origin = found == origins.end() ? nullptr : &found->second;
    const Origin *&last = latest[variable_of(instruction)];
    if (superseded.contains(&instruction) ||
        (origin && last && origin->block == last->block && origin->position < last->position)) {
      instruction.eraseFromParent();
      continue;
    }
    llvm::erase_if(waiting, [&](MachineInstr *record) {
      return overlap(*record, instruction) && (record->setDebugValueUndef(), true);
    });
    last = origin;
    if (origin && !has_its_value(instruction))
      waiting.push_back(&instruction);
  }
  llvm::for_each(waiting, std::mem_fn(&MachineInstr::setDebugValueUndef));
}

} // namespace dwarfcov::amdgpu
