// Finds the assignments that a pass has deleted from a variable in memory.
//
// LLVM follows such stores only for the variables that it allocates itself. A struct that was
// passed by value keeps one address, and shows its old members once a store to it is found to be
// dead. We cut such a variable into pieces, and give a piece the stored value until memory has it
// again.
#pragma once

#include "passes/optimizer/corrections.h"

#include "llvm/IR/ValueHandle.h"

namespace dwarfcov {

class StoreWatch {
public:
  /// Call this just before the pass.
  explicit StoreWatch(llvm::Function &function);

  void report(FaultListener listener) const;
  void apply() &&;

private:
  struct Store {
    llvm::WeakVH instruction;
    /// The place in the object, in bytes.
    uint64_t begin, end;
    /// This is null for a copy of memory.
    llvm::WeakTrackingVH value;
    /// The next few instructions and the block's last, of which the pass may delete some.
    llvm::SmallVector<llvm::WeakVH, 4> later = {};
  };

  llvm::SmallVector<Record *> homes_that_lost_stores() const;
  void correct_variable(Record &home, llvm::ArrayRef<Store> stores);

  llvm::Function &function;
  llvm::MapVector<const llvm::Value *, std::vector<Store>> objects;
};

} // namespace dwarfcov
