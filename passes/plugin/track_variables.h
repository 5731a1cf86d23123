// Finds a function's variable locations for every variant of the compile.
#pragma once

#include "passes/plugin/pipeline.h"

namespace dwarfcov {

struct TrackOptions {
  /// A function with more blocks times cells than this gets a note, and is not tracked.
  unsigned size_limit;
  bool prints_losses;
  /// Whether to put the result into the function, because no assembly printer will ask for it.
  bool shows_in_machine_ir;
};

/// Adds the function to `state.functions`. Returns false if it was left to LLVM.
bool track_variables(llvm::MachineFunction &function, CompileState &state, Target &target,
                     TrackOptions options);

} // namespace dwarfcov
