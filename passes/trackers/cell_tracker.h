// The trackers from `off` to `backup`, which follow a variable from cell to cell.
//
//                          propagate   backup
//   DBG_VALUE $x0, "v"     x0          x0
//   $x19 = COPY $x0        x0          x0, then x19
//   BL @f                  -           x19
//
// Each cell in a variable's state holds its value on every path to that point. The first is the one
// shown, and the others are backups.
#pragma once

#include "passes/trackers/tracker.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {

std::unique_ptr<Tracker> make_cell_tracker(Tracking level, Machine &machine,
                                           const Variables &variables,
                                           const Assignments &assignments);

} // namespace dwarfcov
