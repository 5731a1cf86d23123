// Keeps a block's assignments on the paths that jump threading leads around it.
//
// The pass copies a block for a predecessor that decides its branch. A copy that is left with
// nothing but records is dropped, and those are mostly the parameters of an inlined function:
//
//   grow:  size = 8;  br %is_new, make, copy       one path now goes straight to `make`
//
// So a successor that gets new predecessors is told again what it knew before the pass.
#pragma once

#include "passes/optimizer/corrections.h"

#include "llvm/IR/ValueHandle.h"

namespace dwarfcov {

/// What one variable holds on every path into a block.
struct ValueAtStart {
  llvm::BasicBlock *block;
  const Record *model;
  Description description;
};

class ThreadWatch {
public:
  /// Call this just before the pass.
  ThreadWatch(llvm::Function &function, llvm::ArrayRef<ValueAtStart> values);

  Corrections check() &&;

private:
  struct Known {
    llvm::DebugVariable variable;
    llvm::SmallVector<llvm::WeakTrackingVH, 1> operands;
    Ops ops;
  };

  struct Successor {
    llvm::WeakVH first_instruction;
    /// These may be deleted, so they only tell whether the block still has the same.
    llvm::SmallPtrSet<const llvm::BasicBlock *, 2> predecessors = {};
    llvm::SmallVector<Known, 2> known = {};
  };

  llvm::Function &function;
  llvm::MapVector<const llvm::BasicBlock *, Successor> successors;
};

} // namespace dwarfcov
