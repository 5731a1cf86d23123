// The AMDGPU instructions that move a value, 32 bits at a time.
//
//   s_mov_b64 s[34:35], s[4:5]     ->   s34 = s4, s35 = s5
//   v_writelane_b32 v40, s30, 7    ->   lane 7 of v40 = s30, and the other lanes stay
//   v_readlane_b32 s30, v40, 7     ->   s30 = lane 7 of v40
//
// These happen whichever threads are active. A vector move only happens in the active ones, so it
// counts only where divergence.h has marked it.
#pragma once

#include "passes/machine/architecture.h"

namespace dwarfcov::amdgpu {

/// If this returns any moves, they are all that the instruction does.
llvm::SmallVector<Move, 2> moves_of(const llvm::MachineInstr &instruction);

/// Lets `moves_of` count a vector move. The mark has no effect on the code.
void mark_as_reaching_all_threads(llvm::MachineInstr &instruction);

} // namespace dwarfcov::amdgpu
