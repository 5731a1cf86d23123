// Carries debug records from register allocation to the tracker, beside the code and not in it.
//
// Several of AMDGPU's late passes count debug records as instructions, so adding one can change
// the code. We therefore pin each scalar assignment to the instruction before it, and make it a
// record only when the code is final. Nothing here changes the function until then.
//
// On the way we check that a record's registers still hold its value. The scheduler, for one, keeps
// a record after the instruction before it, which need not be the one that computes the value:
//
//   v1 = ...; v2 = ...; DBG_VALUE v1, "x"    ->    v2 = ...; DBG_VALUE v1, "x"; v1 = ...
//
// Such a record moves down to its value, or ends the location if the value is already gone.
#pragma once

#include "passes/amdgpu/scalar_allocation.h"
#include "passes/amdgpu/writers.h"

namespace dwarfcov::amdgpu {

class Notebook final : private llvm::MachineFunction::Delegate {
public:
  /// Call this just after LLVM has written its own records.
  Notebook(llvm::MachineFunction &function, std::vector<ScalarAssignment> assignments,
           const llvm::SlotIndexes &indexes);

  /// Drops the scalar locations whose writers have changed since they were last noted.
  void check_writers();
  /// Call this after passes that replace instructions by equivalent ones.
  void note_writers();
  /// Call this last.
  void write_records();

private:
  struct Note {
    /// Where it was before scheduling. The block may be gone.
    const llvm::MachineBasicBlock *block = nullptr;
    unsigned position = 0;
    Writers writers;
  };
  struct Pinned {
    ScalarAssignment assignment;
    Note note;
    /// Null once its block is gone.
    llvm::MachineInstr *pin = nullptr;
    /// The assignment before it to the same variable, which began in the same block.
    Pinned *previous = nullptr;
  };

  void MF_HandleInsertion(llvm::MachineInstr & /*instruction*/) override {}
  void MF_HandleRemoval(llvm::MachineInstr &instruction) override;

  void pin(Pinned &pinned, const llvm::SlotIndexes &indexes);
  void find_superseded_records(llvm::MachineBasicBlock &block);
  llvm::ArrayRef<Pinned *> pinned_to(const llvm::MachineInstr &instruction) const;
  void end_what_lost_its_sequel();
  void write_record(const Pinned &pinned, llvm::MachineBasicBlock::iterator before);
  void repair(llvm::MachineBasicBlock &block) const;

  llvm::MachineFunction &function;
  std::vector<Pinned> all;
  llvm::DenseMap<const llvm::MachineInstr *, llvm::SmallVector<Pinned *, 2>> by_pin;
  llvm::DenseMap<const llvm::MachineInstr *, Note> record_notes;
  /// LLVM's records without a location that stand for one of our assignments.
  llvm::DenseSet<const llvm::MachineInstr *> superseded;
};

} // namespace dwarfcov::amdgpu
