// Carries debug records from register allocation to the tracker, beside the code and not in it.
//
// Several of AMDGPU's late passes count debug records as instructions, so adding one can change the
// code. We therefore anchor each scalar assignment to the instruction before it, and make it a
// record only when the code is final. Nothing here changes the function until then.
//
// On the way we check that a record's registers still hold its value. The scheduler, for one, keeps
// a record after the instruction before it, which need not be the one that computes the value:
//
//   v1 = ...; v2 = ...; DBG_VALUE v1, "x"    ->    v2 = ...; DBG_VALUE v1, "x"; v1 = ...
//
// Such a record moves down to its value, or ends the location if the value is already gone.
#pragma once

#include "passes/arch/amdgpu/last_writers.h"
#include "passes/arch/amdgpu/scalar_allocation.h"

namespace dwarfcov::amdgpu {

class DetachedRecords final : private llvm::MachineFunction::Delegate {
public:
  /// Call this just after LLVM has written its own records.
  DetachedRecords(llvm::MachineFunction &function, std::vector<ScalarAssignment> assignments,
                  const llvm::SlotIndexes &indexes);

  /// Drops the scalar locations whose writers have changed since they were last saved.
  void check_writers();
  /// Saves each record's writers. Call this after passes that replace instructions by equal ones.
  void save_writers();
  /// Turns the assignments into debug records. Call this on the final code.
  void write_records();

private:
  struct Origin {
    /// Where the record was before scheduling. The block may be gone.
    const llvm::MachineBasicBlock *block = nullptr;
    unsigned position = 0;
    Writers writers;
  };
  struct Detached {
    ScalarAssignment assignment;
    Origin origin;
    /// The instruction that the assignment follows, or null once its block is gone.
    llvm::MachineInstr *anchor = nullptr;
    /// The previous assignment to the same variable, if that began in the same block.
    Detached *previous = nullptr;
  };

  void MF_HandleInsertion(llvm::MachineInstr & /*instruction*/) override {}
  void MF_HandleRemoval(llvm::MachineInstr &instruction) override;

  void find_anchor(Detached &detached, const llvm::SlotIndexes &indexes);
  void find_superseded_records(llvm::MachineBasicBlock &block);
  llvm::ArrayRef<Detached *> anchored_at(const llvm::MachineInstr &instruction) const;
  void drop_unterminated_locations();
  void write_record(const Detached &detached, llvm::MachineBasicBlock::iterator before);
  void repair(llvm::MachineBasicBlock &block) const;

  llvm::MachineFunction &function;
  std::vector<Detached> all;
  llvm::DenseMap<const llvm::MachineInstr *, llvm::SmallVector<Detached *, 2>> by_anchor;
  llvm::DenseMap<const llvm::MachineInstr *, Origin> origins;
  /// LLVM's records without a location that stand for one of our assignments.
  llvm::DenseSet<const llvm::MachineInstr *> superseded;
};

} // namespace dwarfcov::amdgpu
