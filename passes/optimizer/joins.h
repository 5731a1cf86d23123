// Says what a variable holds where paths join, when LLVM's records leave that open.
#pragma once

#include "passes/optimizer/thread_watch.h"
#include "llvm/IR/ValueHandle.h"

namespace dwarfcov {

/// The records that end a variable at a join. Unless a pass does change the ways into the join, the
/// tracker may merge what they bring, so such a record is taken back.
class EndsAtJoins {
public:
  void add(llvm::BasicBlock &join, const Record &model);
  /// Notes a block whose assignment nothing merges with those of other paths.
  void watch(llvm::BasicBlock &light, const Record &model);
  /// Call these two after the pass.
  void report_dropped(FaultListener listener) const;
  void take_back_needless() &&;

private:
  struct Join {
    llvm::WeakVH block;
    /// The last instruction of each predecessor, with its first operand.
    llvm::SmallVector<std::pair<llvm::WeakVH, const llvm::Value *>, 2> branches = {};
    llvm::SmallVector<llvm::DebugVariable, 2> shadows = {};
  };

  llvm::MapVector<const llvm::BasicBlock *, Join> joins;
  std::vector<std::pair<llvm::WeakVH, const llvm::DILocalVariable *>> watched;
};

/// A pass drops the records of a block that it empties, speculates or folds into another. Where no
/// later record corrects that, the variable goes on showing its earlier value:
///
///   columns = 80;  if (wide) columns = 132;  show(1);      with the branch gone, 80 at the call
///
/// Call this before such a pass. It adds records at the join after each block that is light enough.
/// If there is an `agreed`, that gets what needs no record unless the pass copies such a block.
Corrections restate_after_light_blocks(llvm::Function &function, EndsAtJoins &ends,
                                       std::vector<ValueAtStart> *agreed = nullptr);

/// A pass that copies a block makes phis for its values, but no records for those.
Corrections restate_at_phis(llvm::Function &function);

/// Once a coroutine is split, each place where it resumes is a start that no record precedes.
Corrections restate_after_suspensions(llvm::Function &function);

} // namespace dwarfcov
