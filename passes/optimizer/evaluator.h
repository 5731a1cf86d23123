// Compares formulas from before a pass with those from after it, on the same made-up inputs. An old
// leaf has the lanes of what its value is now.
#pragma once

#include "passes/optimizer/lanes.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/IR/Dominators.h"

#include <unordered_map>

namespace dwarfcov {

struct Evaluation {
  Lanes lanes;
  /// One bit, which others may share, for each leaf that it depends on.
  uint64_t leaves = 0;
  /// Those of them that are instructions. One that only the new formula has may compute, in a way
  /// that we do not know, what the old one did.
  uint64_t opaque_leaves = 0;
  /// Whether any step was an instruction, which a pass may have rewritten in that way.
  bool has_instructions = false;
  /// Those that hide the arithmetic of an address, which the other formula may spell out.
  uint64_t address_leaves = 0;
};

class Evaluator {
public:
  /// Call this after the pass, while `formulas` has only the old ones.
  Evaluator(llvm::Function &function, Formulas &formulas)
      : old_count(formulas.size()), is_false_phi(old_count), function(function),
        formulas(formulas) {}

  const Evaluation &of(FormulaId wanted);
  /// Call this when `is_false_phi` has changed.
  void forget() { evaluations.clear(); }

  bool is_comparable(FormulaId old, FormulaId now);
  /// There are none unless the two are comparable.
  LaneMask differing_lanes(FormulaId old, FormulaId now);

  /// The lanes in which control goes from `from` to `to`, as far as that depends on `subject`.
  LaneMask lanes_taking(const llvm::BasicBlock &from, const llvm::BasicBlock &to,
                        FormulaId subject);
  LaneMask lanes_reaching(const llvm::BasicBlock &block, FormulaId subject);

  /// The formulas below this number were copied before the pass.
  const unsigned old_count;
  /// The old phis that no value equals any more. Each has inputs of its own.
  llvm::BitVector is_false_phi;

private:
  /// The formulas whose lanes make up those of `id`.
  llvm::SmallVector<FormulaId, 3> inputs_of(FormulaId id);
  Evaluation evaluate_from(FormulaId id, llvm::ArrayRef<FormulaId> inputs);

  llvm::Function &function;
  Formulas &formulas;
  std::unordered_map<FormulaId, Evaluation> evaluations;
  unsigned leaf_count = 0;
  /// A compile must give the same object every time.
  std::mt19937_64 random{old_count};
  std::optional<llvm::DominatorTree> dominators;
};

} // namespace dwarfcov
