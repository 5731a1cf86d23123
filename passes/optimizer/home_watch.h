// Follows the stores to a number in memory where LLVM does not, as in a compile for LTO.
//
// There InstCombine replaces the variable's declaration by a record at each store that it sees. A
// store that is inlined later has none, so SROA leaves the variable with its old value:
//
//   int n = 3;  bump(&n);  show();        n is still 3 at the call
//
// So while SROA runs, the variable's shadow is declared in that memory again.
#pragma once

#include "passes/optimizer/corrections.h"

namespace dwarfcov {

class HomeWatch {
public:
  /// Call these just before and just after the pass.
  explicit HomeWatch(llvm::Function &function);
  void finish() &&;

private:
  void mark_escaping_homes();

  llvm::Function &function;
  llvm::DenseSet<VariableInstance> declared;
};

} // namespace dwarfcov
