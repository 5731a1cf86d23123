// The variant `return-pair`: restores the return address into a free scalar pair, and returns
// through that.
//
//   v_readlane s31, v40, 1             v_readlane s9, v40, 1
//   v_readlane s30, v40, 0        ->   v_readlane s8, v40, 0
//   s_setpc s[30:31]                   s_setpc s[8:9]
//
// No caller can miss s[30:31], since its own call instruction overwrote them. A tail call hands
// them on, so it is left alone.
#pragma once

namespace llvm {
class MachineFunction;
} // namespace llvm

namespace dwarfcov {
class Target;
} // namespace dwarfcov

namespace dwarfcov::amdgpu {

/// Call this after the epilogue is made, and before waits and hazards are worked out and callers
/// are told what the function overwrites. It only changes a return that the tracker can prove.
bool return_through_free_pairs(llvm::MachineFunction &function, Target &target);

/// Call this on the final code. It fails the compile unless every return through another pair is
/// proven to jump to the incoming address.
void prove_moved_returns(llvm::MachineFunction &function, Target &target);

} // namespace dwarfcov::amdgpu
