// Finds what the branches that lead to a place have shown of the values that they tested.
//
//   test eax, eax; jne fail       from here on `error` is 0, whatever becomes of eax
#pragma once

#include "passes/machine/machine.h"

namespace dwarfcov {

class Equalities {
public:
  explicit Equalities(const Machine &machine);

  /// The low `bits` of the two terms are the same in all nodes that `node` dominates.
  struct Equality {
    Term term, other;
    unsigned bits;
    NodeId node;
  };

  /// Those whose `term` has this core.
  llvm::ArrayRef<Equality> of(Value core) const;
  bool holds_in(const Equality &equality, NodeId node) const;
  /// The highest rank of a node in which it holds.
  unsigned last_rank(const Equality &equality) const { return tree[equality.node].last_rank; }

private:
  void add_branch(const Machine &machine, NodeId node, Cursor &cursor);
  void find_dominators(const FlowGraph &graph);

  /// A node of the dominator tree. Its subtree has `size` numbers, from its own on.
  struct Subtree {
    unsigned number = 0;
    unsigned size = 1;
    unsigned last_rank = 0;
  };
  std::vector<Subtree> tree;
  llvm::DenseMap<Value, llvm::SmallVector<Equality, 1>> by_core;
};

} // namespace dwarfcov
