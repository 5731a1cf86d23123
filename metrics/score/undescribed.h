// Finds the functions that have code but no debug info, as those of a unit compiled without -g.
// A comparison can then tell them from functions that were deleted.
#pragma once

#include "metrics/model/ranges.h"

namespace dwarfcov {

class DebugInfo;
namespace v1 {
class ObjectReport;
}

/// Fills `undescribed_functions` from the symbols. `described` is the code of every function that
/// the debug info has, in any order.
void list_undescribed_functions(const DebugInfo &info, RangeSet described,
                                v1::ObjectReport &report);

} // namespace dwarfcov
