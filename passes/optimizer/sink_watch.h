// Ends the variables that two branches assign before a call, when SimplifyCFG makes one call of
// both.
//
//   if (odd) { state = 1; show(10); } else { state = 2; show(11); }
//
// The branches go, and their records with them. The one call stands before the records of the join,
// and would show the value from before the branch.
#pragma once

#include "passes/optimizer/corrections.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ValueHandle.h"

namespace dwarfcov {

class SinkWatch {
public:
  /// Call this just before the pass.
  explicit SinkWatch(llvm::Function &function);

  Corrections check() &&;

private:
  /// The calls of one function near the ends of the blocks that lead to one join.
  struct Group {
    llvm::SmallVector<llvm::WeakVH, 2> calls;
    llvm::SmallVector<llvm::WeakVH, 2> blocks;
    llvm::SmallSetVector<llvm::DebugVariable, 4> assigned;
  };

  void add_groups(llvm::BasicBlock &join);

  llvm::Function &function;
  std::vector<Group> groups;
};

} // namespace dwarfcov
