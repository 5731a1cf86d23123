// Describes a loop's counters by those that strength reduction leaves in their place.
//
//   for (i = 0; i < n; i++) a[i] = 0;      ->      p runs from a in steps of 4;  i = (p - a) / 4
//
// LLVM tries the same, but drops the rest of a record's expression, or gives up.
#pragma once

#include "passes/optimizer/formulas.h"

namespace dwarfcov {

class LoopWatch {
public:
  /// Call this before strength reduction.
  explicit LoopWatch(llvm::Function &function);

  Corrections check() &&;

private:
  /// A phi that grows by a constant on each turn of its loop.
  struct Counter {
    llvm::WeakVH header;
    FormulaId start;
    int64_t step;
  };

  struct SavedRecord {
    llvm::DebugVariable variable;
    FormulaId formula;
    bool is_plain;
  };

  std::optional<Counter> as_counter(llvm::Value *value);
  FormulaId by_other_counter(FormulaId id);
  FormulaId substitute(FormulaId id, unsigned depth);

  llvm::Function &function;
  Formulas formulas;
  llvm::DenseMap<FormulaId, Counter> counters;
  llvm::DenseMap<const Record *, SavedRecord> records;
  llvm::DenseMap<FormulaId, FormulaId> substitutes;
};

} // namespace dwarfcov
