#include "passes/amdgpu/notebook.h"

#include "passes/amdgpu/records.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

namespace dwarfcov::amdgpu {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

/// The last that is left of the instructions up to `index` in its block.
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

Notebook::Notebook(llvm::MachineFunction &function, std::vector<ScalarAssignment> assignments,
                   const llvm::SlotIndexes &indexes)
    : function(function) {
  all.reserve(assignments.size());
  llvm::DenseMap<std::pair<llvm::DebugVariable, MachineBasicBlock *>, Pinned *> latest;
  for (ScalarAssignment &assignment : assignments) {
    Pinned *&last = latest[{assignment.variable, indexes.getMBBFromIndex(assignment.index)}];
    all.push_back({.assignment = std::move(assignment), .previous = last});
    last = &all.back();
    pin(all.back(), indexes);
  }
  for (MachineBasicBlock &block : function)
    find_superseded_records(block);
  note_writers();
  function.setDelegate(this);
}

// A location goes after LLVM's own records at that place, and an ending before them.
void Notebook::pin(Pinned &pinned, const llvm::SlotIndexes &indexes) {
  const ScalarAssignment &assignment = pinned.assignment;
  MachineBasicBlock &block = *indexes.getMBBFromIndex(assignment.index);
  pinned.pin = instruction_at(assignment.index, indexes);
  if (!assignment.parts.empty()) {
    auto next = pinned.pin ? std::next(pinned.pin->getIterator()) : block.instr_begin();
    for (; next != block.instr_end() && next->isDebugInstr(); ++next)
      pinned.pin = &*next;
    if (!pinned.pin && next != block.instr_end() &&
        llvm::none_of(assignment.parts, [&](llvm::MCRegister part) {
          return part && next->modifiesRegister(part, function.getSubtarget().getRegisterInfo());
        }))
      pinned.pin = &*next;
  }
  if (pinned.pin)
    by_pin[pinned.pin].push_back(&pinned);
}

// LLVM repeats the record of an inlined variable wherever its scope resumes.
void Notebook::find_superseded_records(MachineBasicBlock &block) {
  llvm::DenseMap<llvm::DebugVariable, bool> has_our_location;
  for (MachineInstr &instruction : block.instrs()) {
    if (instruction.isUndefDebugValue() && has_our_location.lookup(variable_of(instruction)))
      superseded.insert(&instruction);
    for (const Pinned *pinned : pinned_to(instruction))
      has_our_location[pinned->assignment.variable] = !pinned->assignment.parts.empty();
  }
}

llvm::ArrayRef<Notebook::Pinned *> Notebook::pinned_to(const MachineInstr &instruction) const {
  auto found = by_pin.find(&instruction);
  return found == by_pin.end() ? llvm::ArrayRef<Pinned *>() : found->second;
}

void Notebook::MF_HandleRemoval(MachineInstr &instruction) {
  record_notes.erase(&instruction);
  superseded.erase(&instruction);
  llvm::SmallVector<Pinned *, 2> moved(pinned_to(instruction));
  by_pin.erase(&instruction);
  for (Pinned *pinned : moved) {
    pinned->pin = instruction.getPrevNode();
    if (pinned->pin)
      by_pin[pinned->pin].push_back(pinned);
  }
}

void Notebook::note_writers() {
  unsigned position = 0;
  for (MachineBasicBlock &block : function) {
    LastWriters writers(block);
    for (const MachineInstr &instruction : block.instrs()) {
      writers.pass(instruction);
      if (instruction.isDebugValue())
        record_notes[&instruction] = {&block, ++position, writers.of(instruction)};
      for (Pinned *pinned : pinned_to(instruction))
        pinned->note = {&block, ++position, writers.of(pinned->assignment.parts)};
    }
  }
}

void Notebook::check_writers() {
  for (MachineBasicBlock &block : function) {
    LastWriters writers(block);
    for (const MachineInstr &instruction : block.instrs()) {
      writers.pass(instruction);
      for (Pinned *pinned : pinned_to(instruction))
        for (auto [part, writer] : llvm::zip(pinned->assignment.parts, pinned->note.writers))
          if (writers.of(part)[0] != writer)
            part = {};
    }
  }
}

// If the next assignment has left the block with its pin, some path would keep the old value.
void Notebook::end_what_lost_its_sequel() {
  for (Pinned &pinned : all) {
    Pinned *previous = pinned.previous;
    if (previous && previous->pin &&
        (!pinned.pin || pinned.pin->getParent() != previous->pin->getParent()))
      previous->assignment.parts.clear();
  }
}

void Notebook::write_record(const Pinned &pinned, MachineBasicBlock::iterator before) {
  const ScalarAssignment &assignment = pinned.assignment;
  MachineBasicBlock &block = *pinned.pin->getParent();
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
    Note &note =
        record_notes[piece] = {.block = pinned.note.block, .position = pinned.note.position};
    if (!piece->isUndefDebugValue())
      note.writers = {pinned.note.writers[index]};
  }
}

void Notebook::write_records() {
  function.resetDelegate(this);
  end_what_lost_its_sequel();
  for (MachineBasicBlock &block : function) {
    std::vector<std::pair<Pinned *, MachineBasicBlock::iterator>> places;
    for (MachineInstr &instruction : block.instrs())
      for (Pinned *pinned : pinned_to(instruction))
        places.emplace_back(pinned, instruction.isTerminator()
                                        ? block.getFirstTerminator()
                                        : MachineBasicBlock::iterator(
                                              llvm::getBundleEnd(instruction.getIterator())));
    for (auto [pinned, before] : places)
      write_record(*pinned, before);
  }
  for (MachineBasicBlock &block : function) {
    move_records_out_of_bundles(block);
    repair(block);
  }
}

void Notebook::repair(MachineBasicBlock &block) const {
  LastWriters writers(block);
  llvm::DenseMap<llvm::DebugVariable, const Note *> latest;
  llvm::SmallVector<MachineInstr *> waiting;
  auto has_its_value = [&](MachineInstr &record) {
    return writers.of(record) == record_notes.at(&record).writers;
  };

  for (auto next = block.begin(); next != block.end();) {
    MachineInstr &instruction = *next++;
    if (!instruction.isDebugValue()) {
      for (MachineInstr &member :
           llvm::make_range(instruction.getIterator(), next.getInstrIterator()))
        writers.pass(member);
      llvm::erase_if(waiting, [&](MachineInstr *record) {
        return has_its_value(*record) && (block.splice(next, &block, record), true);
      });
      continue;
    }
    // A copy that was made since has no note. One that a later record has overtaken is stale.
    auto found = record_notes.find(&instruction);
    const Note *note = found == record_notes.end() ? nullptr : &found->second;
    const Note *&last = latest[variable_of(instruction)];
    if (superseded.contains(&instruction) ||
        (note && last && note->block == last->block && note->position < last->position)) {
      instruction.eraseFromParent();
      continue;
    }
    llvm::erase_if(waiting, [&](MachineInstr *record) {
      return overlap(*record, instruction) && (record->setDebugValueUndef(), true);
    });
    last = note;
    if (note && !has_its_value(instruction))
      waiting.push_back(&instruction);
  }
  llvm::for_each(waiting, std::mem_fn(&MachineInstr::setDebugValueUndef));
}

} // namespace dwarfcov::amdgpu
