// Passes a reference on when the back end replaces its instruction before register allocation.
//
// On x86 a record names the instruction that computes its value. Several passes put another in its
// place without saying so:
//
//   %x = CMOV_FR32 %a, %b      ->      %x = PHI %a, %b       a branch now chooses
//   %y = CVTSI2SS %n           ->      nothing               an equal one stands before the loop
//
// A pass deletes the old instruction last, when it and the new one define the same register. So the
// function's notice of the deletion tells which has taken over.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov {

class ReplacementWatch final : private llvm::MachineFunction::Delegate {
public:
  /// Call these just after instruction selection, and once instructions have their two addresses.
  void start(llvm::MachineFunction &function);
  void stop(llvm::MachineFunction &function);

private:
  void MF_HandleInsertion(llvm::MachineInstr & /*instruction*/) override {}
  void MF_HandleRemoval(llvm::MachineInstr &instruction) override;

  std::vector<llvm::MachineFunction::DebugSubstitution> found;
};

} // namespace dwarfcov
