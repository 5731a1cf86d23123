// Carries a location table over to the final code, which later passes may have changed.
//
// An instruction that the tracker saw gets the locations that it had then. A new one stands for the
// deleted ones around it, if any, and gets the locations that hold throughout those:
//
//   tracked:   a    b    c    d           x is in x19 throughout; y is in x0 until c
//   printed:   a    bl OUTLINED    d      during the call, x is in x19, and y is nowhere
#pragma once

#include "passes/printer/final_code.h"
#include "passes/printer/step_index.h"
#include "passes/trackers/location_table.h"

namespace dwarfcov {

struct TrackedRange {
  Tick begin;
  Tick end;
  Variable variable;
  /// An index into the table's locations.
  unsigned location;
};

/// The ranges of each variable are in order, and none leaves its section.
std::vector<TrackedRange> replay(const LocationTable &table, const StepIndex &index,
                                 const FinalCode &code);

} // namespace dwarfcov
