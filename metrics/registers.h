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

  std::string name(uint32_t number) const;

private:
  std::string family;
  std::bitset<320> preserved;
  bool known = false;
};

} // namespace dwarfcov
