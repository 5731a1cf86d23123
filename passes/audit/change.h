// Most passes leave most functions alone, and what a pass says about that often ignores debug
// records. A hash of addresses tells quickly whether a function is worth a closer look.
#pragma once

#include <cstdint>

namespace llvm {
class Function;
class MachineFunction;
} // namespace llvm

namespace dwarfcov {

/// Several times faster than llvm::hash_combine, which matters at one call for each operand.
struct QuickHash {
  uint64_t value = 0;

  QuickHash &add(uint64_t word) {
    value = (((value << 23) | (value >> 41)) ^ word) * 0x9e3779b97f4a7c15 + 1;
    return *this;
  }
  QuickHash &add_address(const void *address) { return add(reinterpret_cast<uintptr_t>(address)); }
};

uint64_t change_hash(const llvm::Function &function);
uint64_t change_hash(const llvm::MachineFunction &function);

} // namespace dwarfcov
