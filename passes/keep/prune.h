// Deletes the stores that turn out to be needless once registers are allocated.
//
// The plan is made on the IR, where a value that the program no longer needs counts as lost. But it
// often stays in a callee-saved register or a spill slot, or can be computed from one that does.
#pragma once

#include "passes/machine/machine.h"
#include "passes/variables/code_history.h"

namespace dwarfcov::keep {

/// `backups` are the frame indices of our slots. A function past `size_limit` keeps all its stores.
void prune_stores(llvm::MachineFunction &function, Target &target, const CodeHistory &history,
                  llvm::ArrayRef<int> backups, unsigned size_limit);

} // namespace dwarfcov::keep
