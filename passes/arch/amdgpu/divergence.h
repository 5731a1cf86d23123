// Finds where the threads of a wave diverge and reconverge.
//
// A wave runs both sides of a divergent branch, each with some threads switched off. So what the
// wave did last is not what each thread did last:
//
//   if (odd) x = a; else x = b;      with x in s4 on both sides, s4 ends up as b for all
//
// A variable that was given a scalar location in a divergent region loses it where the threads
// reconverge. For other locations the tracker's own join is right, as long as the branch that skips
// a side is there. But the compiler deletes that branch when the side is short.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov::amdgpu {

/// The blocks that some threads of a wave may run while others wait.
struct DivergentRegion {
  llvm::MachineBasicBlock *branching = nullptr;
  std::vector<llvm::MachineBasicBlock *> blocks;
  /// The block where the threads reconverge, or null if they never do.
  llvm::MachineBasicBlock *join = nullptr;
};

/// Call this before any divergent branch is deleted. It also marks the instructions that no thread
/// skips, for moves.h.
std::vector<DivergentRegion> find_divergent_regions(llvm::MachineFunction &function);

/// Call this on the final code.
void end_locations_at_reconvergence(const std::vector<DivergentRegion> &regions);

} // namespace dwarfcov::amdgpu
