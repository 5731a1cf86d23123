// The variant `split-and`: masks with two bitmask immediates, not with a constant in a register.
//
//   %1 = MOVi32imm 2098176   (mov, movk)        %3 = ANDWri %0, 0x3ffc00
//   %2 = ANDWrr %0, %1                     ->   %2 = ANDWri %3, 0xffe007ff
//
// The second AND defines the register that the old one did, so no debug record can come to name
// the half-masked value. Debug records have no say in what is split.
#pragma once

namespace llvm {
class TargetPassConfig;
} // namespace llvm

namespace dwarfcov::aarch64 {

/// Puts our pass in the place of LLVM's `aarch64-mi-peephole-opt`.
void add_split_and(llvm::TargetPassConfig &config);

} // namespace dwarfcov::aarch64
