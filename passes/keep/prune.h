// Deletes the stores that turn out to be needless once registers are allocated.
//
// The plan is made on the IR, where a value that the program no longer needs counts as lost. But it
// often stays in a callee-saved register or a spill slot, or can be computed from one that does.
#pragma once

#include "passes/machine/machine.h"
#include "passes/variables/code_history.h"

namespace dwarfcov::keep {

/// `backups` are the frame indices of our slots.
void prune_stores(Machine &machine, const CodeHistory &history, llvm::ArrayRef<int> backups);

} // namespace dwarfcov::keep
