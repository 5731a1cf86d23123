// Gives a function the variable locations of one variant, in place of LLVM's LiveDebugValues.
#pragma once

#include "passes/plugin/pipeline.h"

namespace dwarfcov {

struct TrackOptions {
  /// A function with more blocks times cells than this gets a warning and `stock`'s locations.
  unsigned size_limit;
  bool prints_losses;
};

void track_variables(llvm::MachineFunction &function, CompileState &state, Target &target,
                     TrackOptions options);

} // namespace dwarfcov
