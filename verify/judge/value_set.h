// The values that one field of a variable holds, at some line or in a whole run.
#pragma once

#include "verify/debugger/type_layout.h"

#include <set>

namespace dwarfcov::verify {

/// Each value is given by its bits.
using ValueSet = std::set<uint64_t>;

/// Whether each half of `bits` is that half of some value. A 32-bit processor updates a 64-bit
/// variable with two instructions, and no debug info can be blamed for the state between them.
bool contains_halves(const ValueSet &values, uint64_t bits);

/// Whether some value differs from `bits` only by rounding, as after a fused multiply and add.
bool contains_close(const ValueSet &values, uint64_t bits, const Field &field);

/// Returns a text such as "4", "0, 1 or 2", or "1, 2, 3 or 17 others".
std::string describe(const ValueSet &values, const Field &field);

} // namespace dwarfcov::verify
