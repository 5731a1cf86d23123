// Assigns each stop to a copy of a function. A line table does not say which inlined copy a row
// belongs to, and nor does its address: gcc puts a caller's statement at the first address of the
// callee, and a callee's statements that have no code left among the caller's. So a stop belongs to
// the enclosing instance that is declared in its file, nearest above its line.
#pragma once

#include "metrics/model/body.h"

namespace dwarfcov {

class InstanceStops {
public:
  struct Stop {
    uint64_t address;
    uint32_t line;
    /// The rank rises with the line among the stops of one instance, and is below rank_limit().
    uint32_t rank;
  };

  /// `functions` numbers the function of each instance, with numbers below `function_count`.
  void assign(const Body &body, llvm::ArrayRef<uint32_t> functions, size_t function_count);

  /// Returns the stops of an instance, sorted by address.
  llvm::ArrayRef<Stop> of(uint32_t instance) const {
    return llvm::ArrayRef(stops).slice(starts[instance], starts[instance + 1] - starts[instance]);
  }

  size_t rank_limit() const { return ranks_per_stop * stops.size(); }

private:
  static constexpr uint32_t ranks_per_stop = 4;

  struct Declared {
    const char *file;
    uint32_t line;
    uint32_t function : 31;
    uint32_t is_nested : 1;
  };

  void find_next_lines(const Body &body, llvm::ArrayRef<uint32_t> functions);
  void find_owners(const Body &body, llvm::ArrayRef<uint32_t> functions);
  void rank_lines(llvm::MutableArrayRef<Stop> own);

  std::vector<Stop> stops;
  std::vector<uint32_t> starts, lines;
  /// For each of the body's stops, the low half holds the index of its instance plus one, or 0 for
  /// none. The high half holds the instance's line, so the largest claim wins.
  std::vector<uint64_t> owners;
  /// The body's functions, each once.
  std::vector<Declared> declared;
  /// For each function, the line of the body's next one in its file. It is 0 for other functions.
  std::vector<uint32_t> next_lines;
};

} // namespace dwarfcov
