// Where the threads of a wave part and meet again.
//
// A wave runs both sides of a divergent branch, each with some threads switched off. So what the
// wave did last is not what each thread did last:
//
//   if (odd) x = a; else x = b;      with x in s4 on both sides, s4 ends up as b for all
//
// A variable that was given a scalar location between parting and meeting loses it where the
// threads meet. For other locations the tracker's own join is right, as long as the branch that
// skips a side is there. But the compiler deletes that branch when the side is short.
#pragma once

#include <vector>

namespace llvm {
class MachineBasicBlock;
class MachineFunction;
} // namespace llvm

namespace dwarfcov::amdgpu {

/// The blocks that some threads of a wave may run while others wait.
struct Region {
  llvm::MachineBasicBlock *parting = nullptr;
  std::vector<llvm::MachineBasicBlock *> blocks;
  /// Null if the threads never meet again.
  llvm::MachineBasicBlock *meeting = nullptr;
};

/// Call this while every divergent branch stands. It also marks the instructions that no thread
/// skips, for moves.h.
std::vector<Region> find_divergent_regions(llvm::MachineFunction &function);

/// Call this on the final code.
void end_locations_where_threads_meet(const std::vector<Region> &regions);

} // namespace dwarfcov::amdgpu
