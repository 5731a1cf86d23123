// Corrects the records that loop rotation lifts out of a loop's last block.
//
// If that block is cheap, the pass runs it before the test that leaves the loop. Its assignments
// then seem to happen once too often:
//
//   for (i = 0; a[i] != key; i++) ;      ->      next = i + 1;  i = next;  if (a[i] == key) break;
#pragma once

#include "passes/optimizer/corrections.h"

#include "llvm/IR/ValueHandle.h"

namespace llvm {
class Loop;
}

namespace dwarfcov {

class LatchWatch {
public:
  /// Call this just before the pass.
  explicit LatchWatch(const llvm::Loop &loop);

  Corrections check() &&;

private:
  llvm::Function &function;
  llvm::WeakVH header, latch;
  /// A record may be deleted, so these only tell whether one is still the same.
  llvm::SmallVector<std::pair<const Record *, llvm::DebugVariable>, 4> records;
};

} // namespace dwarfcov
