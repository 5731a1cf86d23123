// Shares the instructions that one run may step among its functions, so that a hot function cannot
// keep a cold one from being checked.
//
// A function has had its share when it has run half as many instructions as are left. So a lone hot
// function gets a third of the budget, and the next a third of the rest.
#pragma once

#include "verify/debugger/debug_info.h"

namespace dwarfcov::verify {

class StepBudget {
public:
  /// 0 means no limit.
  explicit StepBudget(uint64_t instructions) : total(instructions), left(instructions) {}

  bool has_limit() const { return total != 0; }

  /// Counts an instruction of `function`, and returns whether it may have another.
  bool spend(const Function &function) {
    if (!has_limit())
      return true;
    left -= left != 0;
    return ++spent[&function] < std::max(left / 2, total / least_share_divisor);
  }

private:
  /// A function that first runs when nothing is left still gets this part of the total.
  static constexpr uint64_t least_share_divisor = 500;

  uint64_t total;
  uint64_t left;
  std::unordered_map<const Function *, uint64_t> spent;
};

} // namespace dwarfcov::verify
