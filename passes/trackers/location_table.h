// A tracker's result: where each variable is at each moment. It is kept beside the code and not in
// it, so that no later pass can see it.
//
// Each step has two moments: just before it, and, if it is a call, while the callee runs.
//
//   before `call f`   x = rdi
//   in `call f`       x = entry_value(rdi)
//
// The table lists changes. No variable has a location at the start of a block.
#pragma once

#include "passes/trackers/location.h"
#include "passes/variables/variables.h"

namespace dwarfcov {

using Moment = unsigned;
constexpr Moment moment_before(Step step) { return 2 * step; }
constexpr Moment moment_in_call(Step step) { return 2 * step + 1; }

struct LocationTable {
  struct Change {
    Variable variable;
    /// An index into `locations`, or `none`.
    unsigned location;
  };

  llvm::ArrayRef<Change> changes_at(Moment moment) const {
    return llvm::ArrayRef(changes).take_front(first[moment + 1]).drop_front(first[moment]);
  }

  std::vector<VariableInfo> variables;
  std::vector<unsigned> assignment_counts;
  /// See Assignments::tracked_homes.
  llvm::DenseSet<llvm::DebugVariable> tracked_homes;
  Pool<Location> locations;
  std::vector<Change> changes;
  /// For each moment, the index of its first change, with one more entry at the end.
  std::vector<unsigned> first;
};

} // namespace dwarfcov
