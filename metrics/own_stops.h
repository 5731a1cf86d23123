// A line table does not say which inlined copy a row belongs to, and its address does not either:
// gcc puts a caller's statement at the first address of the callee, and a callee's statements
// that have no code left among the caller's. So a stop belongs to the instance around it that is
// declared in its file, nearest above its line.
#pragma once

#include "metrics/body.h"

namespace dwarfcov {

class OwnStops {
public:
  struct Stop {
    uint64_t address;
    uint32_t line;
  };

  void assign(const Body &body);

  /// Sorted by address.
  llvm::ArrayRef<Stop> of(uint32_t instance) const {
    return llvm::ArrayRef(stops).slice(starts[instance], starts[instance + 1] - starts[instance]);
  }

private:
  void find_owners(const Body &body);

  std::vector<Stop> stops;
  std::vector<uint32_t> starts;
  /// For each of the body's stops, an instance plus one, or 0.
  std::vector<uint32_t> owners;
  std::vector<std::pair<const char *, uint32_t>> declarations;
};

} // namespace dwarfcov
