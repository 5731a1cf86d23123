// Finds the records whose value a pass has changed, and describes what they held before.
//
// A pass may alter a value in any way that its users cannot tell, and a record is no user:
//
//   %w = or %mode, 448      w = %w           InstCombine sees that only the low bits are used,
//   %r = and %w, 7                           and makes %w plain %mode
//
// So we copy the arithmetic behind every record before the pass, and afterwards run the old and the
// new on the same inputs. This needs no knowledge of what the pass does. A false alarm only trades
// one true description for another, or for none.
#pragma once

#include "passes/optimizer/formulas.h"

namespace dwarfcov {

class ValueWatch {
public:
  /// Call this just before the pass.
  explicit ValueWatch(llvm::Function &function);

  Corrections check() &&;
  /// Only describes the records that the pass has emptied. This is for a pass that changes no
  /// value, but copies instructions in ways that would look like it.
  Corrections restore() &&;

private:
  class Checker;

  struct SavedRecord {
    /// A record may be deleted, so these only tell whether one is still the same.
    const Record *record;
    const llvm::BasicBlock *block;
    llvm::DebugVariable variable;
    const llvm::Metadata *location;
    const llvm::DIExpression *expression;
    FormulaId formula;
  };

  /// What a phi, which is a leaf, gets from one predecessor.
  struct SavedEdge {
    FormulaId phi;
    const llvm::BasicBlock *from;
    const llvm::BasicBlock *to;
    FormulaId formula;
  };

  llvm::Function &function;
  Formulas formulas;
  std::vector<SavedRecord> records;
  /// The records that compute from what cannot change. These too may be deleted.
  llvm::DenseSet<std::pair<const Record *, const llvm::DILocalVariable *>> other_computed;
  /// These are sorted by phi.
  std::vector<SavedEdge> edges;
};

} // namespace dwarfcov
