// A hash that is several times faster than llvm::hash_combine. The audits need that, since they
// hash each operand of each function after each pass.
#pragma once

#include <bit>
#include <cstdint>

namespace dwarfcov {

struct QuickHash {
  uint64_t value = 0;

  QuickHash &add(uint64_t word) {
    value = (std::rotl(value, 23) ^ word) * 0x9e3779b97f4a7c15 + 1;
    return *this;
  }
  QuickHash &add_address(const void *address) { return add(reinterpret_cast<uintptr_t>(address)); }
};

} // namespace dwarfcov
