// Finds the pass after which two compiles of a function never agree again.
//
//   without -g    A -sroa-> B -gvn-> C ------> C -licm-> D
//   with -g       A -sroa-> B -gvn-> C -dse--> E -licm-> F      the last code in common is C: dse
//
// A difference that a later pass undoes is passed over, since it cannot be why the objects differ.
#pragma once

#include "dwarfcov/v1/explain.pb.h"

namespace dwarfcov {

/// Fills in the pass of each function among the findings.
void name_diverging_passes(const v1::CodeTrace &without, const v1::CodeTrace &with,
                           v1::Audit &audit);

} // namespace dwarfcov
