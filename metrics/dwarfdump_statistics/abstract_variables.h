// llvm-dwarfdump adds a variable with no coverage for each variable of an abstract function that a
// copy leaves without a location. It finds that function by the number in the copy's reference,
// taken as an offset in the section. Most such numbers count from the start of the unit instead, so
// past the first unit it seldom finds one.
#pragma once

#include "metrics/dwarfdump_statistics/statistics.h"

#include <map>

namespace dwarfcov::dwarfdump {

class AbstractVariables {
public:
  void declare(uint64_t function, uint64_t variable, Role role) {
    declared[function].emplace_back(variable, role);
  }

  /// `located` are the origins of the copy's variables that have a location.
  void add_copy(uint64_t function, llvm::MutableArrayRef<uint64_t> located) {
    Copies &known = copies[function];
    ++known.count;
    llvm::sort(located);
    for (uint64_t variable : llvm::make_range(located.begin(), llvm::unique(located)))
      ++known.located[variable];
  }

  /// Counts the copies whose function is declared here, and forgets them.
  void count_unlocated(Statistics &counts) {
    for (const auto &[function, variables] : declared) {
      auto node = copies.extract(function);
      for (auto [variable, role] : node ? variables : Variables()) {
        // The histogram without entry values gets none of these.
        counts.roles[role].histogram[0] += node.mapped().count - node.mapped().located[variable];
      }
    }
  }

  void add(AbstractVariables &&other) {
    declared.merge(other.declared);
    for (const auto &[function, part] : other.copies) {
      Copies &sum = copies[function];
      sum.count += part.count;
      for (auto [variable, count] : part.located)
        sum.located[variable] += count;
    }
  }

private:
  using Variables = std::vector<std::pair<uint64_t, Role>>;
  struct Copies {
    uint64_t count = 0;
    std::map<uint64_t, uint64_t> located;
  };

  std::unordered_map<uint64_t, Variables> declared;
  std::unordered_map<uint64_t, Copies> copies;
};

} // namespace dwarfcov::dwarfdump
