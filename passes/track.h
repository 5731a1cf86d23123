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

struct TrackOptions {
  /// Past so many blocks times cells, a function gets a warning and the locations of `stock`.
  unsigned size_limit;
  bool prints_losses;
};

/// Adds to `kept`.
void track_variables(llvm::MachineFunction &function, Variant variant, Target &target,
                     const Notes &notes, TrackOptions options, KeptArguments &kept);

} // namespace dwarfcov
