// Replaces a function's debug records with what a tracker knows.
//
// The assembly printer ends a location at the end of its block, and when it sees one of its
// registers written. It overlooks slots, delay slots, and the frame register in the prologue and
// epilogue. So we restate each location in every block, and end it ourselves where the printer
// would not. No record is written that the printer would do without.
#pragma once

#include "passes/trackers/tracker.h"

namespace dwarfcov {

/// Afterwards the flow graph no longer matches the function.
void write_records(Tracker &tracker, const Assignments &assignments);

} // namespace dwarfcov
