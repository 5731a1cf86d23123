// Gives a function the variable locations of one variant, in place of LLVM's LiveDebugValues.
#pragma once

#include "passes/repairs/call_sites.h"
#include "passes/variant.h"

namespace llvm {
class MachineFunction;
} // namespace llvm

namespace dwarfcov {

class Target;
struct Notes;

/// Past `size_limit` blocks times cells, it warns and does as `stock`. Adds to `kept`.
void track_variables(llvm::MachineFunction &function, Variant variant, Target &target,
                     const Notes &notes, unsigned size_limit, KeptArguments &kept);

} // namespace dwarfcov
