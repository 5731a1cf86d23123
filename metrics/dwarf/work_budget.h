// Limits the work that one unit may cause. Entries can share one long list, or omit all variables
// of one huge abstract function, so work could grow with the square of a file's size. A unit gets a
// fixed number of steps for each of its bytes, far more than any compiler's output needs.
#pragma once

#include "metrics/dwarf/unit.h"

namespace dwarfcov {

class WorkBudget {
public:
  explicit WorkBudget(const Unit &unit) : steps((1 << 20) + uint64_t(unit.end - unit.begin) * 64) {
    for (Section section : {Section::loc, Section::loclists, Section::ranges, Section::rnglists})
      steps += unit.sections[section].size();
  }

  void spend(uint64_t count) {
    if (count > steps) [[unlikely]]
      throw_error("its entries repeat each other's contents more than 64 times for each byte");
    steps -= count;
  }

private:
  uint64_t steps;
};

} // namespace dwarfcov
