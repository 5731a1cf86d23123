// What the metrics need to know of a target's registers, by their DWARF numbers.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <bitset>
#include <string>

namespace dwarfcov {

class Registers {
public:
  /// `architecture` is spelled as in a target triple.
  explicit Registers(llvm::StringRef architecture, bool is_windows = false);

  /// Whether the usual calling convention preserves it. True on a target that we do not know.
  bool survives_calls(uint64_t number) const {
    return number < preserved.size() ? preserved[number] : !known;
  }

  /// AMDGPU numbers each vector register twice, once for each size of wave. This gives the lower.
  uint64_t canonical(uint64_t number) const {
    return number - 2560 < 256 && family == "amdgcn" ? number - 1024 : number;
  }

  std::string name(uint32_t number) const;

private:
  std::string family;
  std::bitset<1792> preserved;
  bool known = false;
};

} // namespace dwarfcov
