// Asks a tracker for each variable's location wherever that may have changed, and lists the
// answers.
#pragma once

#include "passes/trackers/location_table.h"
#include "passes/trackers/tracker.h"

namespace dwarfcov {

LocationTable write_table(Tracker &tracker, const Assignments &assignments);

} // namespace dwarfcov
