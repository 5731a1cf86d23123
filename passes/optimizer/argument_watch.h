// Keeps the records of the arguments that a function ignores, if all its callers still pass them.
//
// Dead argument elimination lets the direct calls of a module pass anything for such an argument,
// and so empties its records. It does that even where there is no such call, as for most virtual
// functions and callbacks.
#pragma once

#include "passes/optimizer/corrections.h"

#include "llvm/IR/ValueHandle.h"

namespace dwarfcov {

class ArgumentWatch {
public:
  /// Call this just before the pass.
  explicit ArgumentWatch(llvm::Function &function);

  bool is_empty() const { return records.empty(); }
  void apply() &&;

private:
  /// The pass makes a new function of one whose arguments it removes.
  llvm::WeakVH function;
  std::vector<std::pair<Record *, Description>> records;
};

} // namespace dwarfcov
