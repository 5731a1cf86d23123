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
    enum class Kind : uint8_t {
      /// It writes all of its place.
      exact,
      /// It may write any part, so the variable is unknown from here on.
      anywhere,
      /// A callee may write any part. It either reads the object too, or fills it without reading.
      reading_call,
      filling_call,
    };

    Kind kind;
    llvm::WeakVH instruction;
    /// The place in the object, in bytes.
    uint64_t begin = 0;
    uint64_t end = UINT64_MAX;
    /// This is null for anything but a plain store.
    llvm::WeakTrackingVH value = {};
    /// The next few instructions and the block's last, of which the pass may delete some.
    llvm::SmallVector<llvm::WeakVH, 4> later = {};
  };

  void save(llvm::Instruction &instruction);
  llvm::SmallVector<Record *> homes_that_lost_stores() const;
  void correct_variable(Record &home, llvm::ArrayRef<Store> stores);

  llvm::Function &function;
  llvm::MapVector<const llvm::Value *, std::vector<Store>> objects;
};

} // namespace dwarfcov
