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
  auto caller_of = [](const Supply &supply) { return supply.condition.function; };
  std::ranges::sort(supplies, {}, caller_of);
  while (!grown.empty()) {
    uint64_t caller = grown.back();
    grown.pop_back();
    for (const Supply &supply : std::ranges::equal_range(supplies, caller, {}, caller_of))
      if (contains(supply.condition))
        describe(supply.arguments);
  }
}

bool DescribedArguments::contains(const Arguments &arguments) const {
  auto found = registers_by_function.find(arguments.function);
  return found != registers_by_function.end() && (arguments.registers & ~found->second) == 0;
}

} // namespace dwarfcov
