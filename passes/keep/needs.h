// Finds the values that a backtrace would lack: a variable in scope has one during a call, and the
// program neither needs it afterwards nor keeps anything that it can be computed from.
#pragma once

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstrTypes.h"

namespace dwarfcov::keep {

/// Leaves out the code that runs destructors while an exception passes. That is much of the code of
/// C++, and seldom in a backtrace. A handler that catches the exception counts again.
llvm::DenseSet<const llvm::BasicBlock *>
list_blocks_outside_cleanups(const llvm::BasicBlock &entry);

/// For each such value, its calls.
using Needs = llvm::MapVector<llvm::Value *, llvm::SmallVector<llvm::CallBase *, 2>>;

Needs find_needs(llvm::Function &function, llvm::DominatorTree &dominators);

} // namespace dwarfcov::keep
