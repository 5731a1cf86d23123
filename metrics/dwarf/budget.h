// Entries can share one long list, or leave out all the variables of one huge abstract function,
// so a small file can ask for work that grows with the square of its size. A unit may take a
// fixed number of steps for each of its bytes, far more than any compiler's output needs.
#pragma once

#include "metrics/dwarf/unit.h"

namespace dwarfcov {

class Budget {
public:
  explicit Budget(const Unit &unit) : steps((1 << 20) + uint64_t(unit.end - unit.begin) * 64) {
    for (Section section : {Section::loc, Section::loclists, Section::ranges, Section::rnglists})
      steps += unit.sections[section].size();
  }

  void spend(uint64_t count) {
    if (count > steps) [[unlikely]]
      refuse("its entries repeat each other's contents more than 64 times for each byte");
    steps -= count;
  }

private:
  uint64_t steps;
};

} // namespace dwarfcov
