// The tracker of `best`, which follows values rather than cells.
//
// A variable's state is a set of terms that all equal it. An assignment gives one; copies, spills
// and clobbers change nothing, since the numbering already knows where each term is. At a join, a
// term survives if every edge has it, and a cell that holds the variable on every edge adds its
// own:
//
//   v = 0 in w1   |   v = a in w1 and w2   ->   v = whatever w1 holds after the join
//
// The Locator then finds the best way to show any one of them.
#pragma once

#include "passes/trackers/locator.h"
#include "passes/trackers/tracker.h"

namespace dwarfcov {

enum class Purpose : uint8_t {
  locations,
  /// A state keeps the terms that can never be shown again, which takes time.
  losses,
  /// A location is to become a record, and so may not read memory that the program can change.
  amendments,
};

struct ValueTracking {
  std::unique_ptr<Tracker> tracker;
  /// The tracker owns this.
  const Locator &locator;
};

ValueTracking make_value_tracker(Machine &machine, const Variables &variables,
                                 const Assignments &assignments, Purpose purpose);

} // namespace dwarfcov
