#include "metrics/model/entry_values.h"

#include <algorithm>

namespace dwarfcov {

DescribedArguments::DescribedArguments(std::vector<Supply> supplies) {
  std::vector<uint64_t> grown;
  auto describe = [&](const Arguments &arguments) {
    uint64_t &known = registers_by_function[arguments.function];
    if (uint64_t added = arguments.registers & ~known & ~impossible_argument) {
      known |= added;
      grown.push_back(arguments.function);
    }
  };
  std::erase_if(supplies, [&](const Supply &supply) {
    if (supply.condition.registers == 0)
      describe(supply.arguments);
    return supply.condition.registers == 0;
  });

  // A function's registers grow at most 64 times, so this ends in linear time.
  std::sort(supplies.begin(), supplies.end(), [](const Supply &a, const Supply &b) {
    return a.condition.function < b.condition.function;
  });
  while (!grown.empty()) {
    uint64_t caller = grown.back();
    grown.pop_back();
    auto supply = std::partition_point(supplies.begin(), supplies.end(), [&](const Supply &s) {
      return s.condition.function < caller;
    });
    for (; supply != supplies.end() && supply->condition.function == caller; ++supply)
      if (contains(supply->condition))
        describe(supply->arguments);
  }
}

bool DescribedArguments::contains(const Arguments &arguments) const {
  auto found = registers_by_function.find(arguments.function);
  return found != registers_by_function.end() && (arguments.registers & ~found->second) == 0;
}

} // namespace dwarfcov
