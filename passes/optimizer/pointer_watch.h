// Remembers what a pointer points to when SROA moves that into registers, and empties its records.
//
//   int count;  add(&count, 2);       `add` is inlined, so its parameter has no address to hold
//
// The pointer gets a shadow that names its pointee, from which printer/implicit_pointers.h lets a
// debugger follow it. That is only done for one that points to one place in all its records.
#pragma once

#include "passes/optimizer/corrections.h"

namespace dwarfcov {

class PointerWatch {
public:
  /// Call this just before the pass.
  explicit PointerWatch(llvm::Function &function);

  void apply() &&;

private:
  llvm::Function &function;
  llvm::DenseMap<VariableInstance, Pointee> pointees;
};

} // namespace dwarfcov
