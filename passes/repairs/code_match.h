// Tells which instructions of a function stand for which, after a pass has rearranged its blocks.
//
// We walk the old and the new code side by side, and pass over branches and records:
//
//   A: a; x; y      B: b; x; y      ->      A: a; jump T      B: b      T: x; y
//
// So the `x` of T stands for two old ones. Where a branch leaves a doubt, an instruction gets too
// many counterparts rather than too few.
#pragma once

#include "passes/machine/flow_graph.h"

namespace dwarfcov {

/// What we need of a function's code once its instructions may have been deleted.
struct CodeSnapshot {
  enum class Kind : uint8_t { operation, branch, record, other };
  struct Item {
    Kind kind;
    /// Instructions that are the same have one digest.
    size_t digest;
    const llvm::DILocation *position;
  };

  explicit CodeSnapshot(llvm::MachineFunction &function);

  FlowGraph graph;
  std::vector<Item> items;
};

struct CodeMatch {
  CodeMatch(const CodeSnapshot &before, const CodeSnapshot &after);

  /// The records, DBG_PHIs included, that stand between two operations.
  using Records = llvm::SmallVector<Step, 4>;

  /// A way into the new operation at `step` whose records are not those that it had.
  struct ChangedWay {
    Step step;
    Records before, after;
  };

  /// For each new operation, the old ones that it stands for.
  std::vector<llvm::SmallVector<Step, 1>> counterparts;
  std::vector<ChangedWay> changed_ways;
};

/// The operations that may be the first to run after `step`.
llvm::SmallVector<Step, 2> next_operations(const CodeSnapshot &code, Step step);

} // namespace dwarfcov
