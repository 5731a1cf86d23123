// Scores a variant with stock's code on stock's variables as well as its own. A compiler that has
// no location for a variable may leave it out of the debug info, with its whole block. The
// denominator would then shrink with the numerator, and a worse variant could score higher.
#pragma once

#include "metrics/model/body.h"

namespace dwarfcov {

/// Returns stock's body with the locations of `variant`, and the variables that only `variant` has.
/// `variant` is null if its debug info lacks the function.
Body unite_scopes(const Body &stock, const Body *variant);

} // namespace dwarfcov
