// The architecture reads the branch. What it shows counts where its edge is the only way in.
#include "passes/machine/equalities.h"

namespace dwarfcov {

Equalities::Equalities(const Machine &machine) {
  Cursor cursor(machine);
  for (NodeId node : machine.graph.order)
    if (machine.graph.nodes[node].successors.size() > 1)
      add_branch(machine, node, cursor);
  if (!by_core.empty())
    find_dominators(machine.graph);
}

void Equalities::add_branch(const Machine &machine, NodeId id, Cursor &cursor) {
  const FlowGraph &graph = machine.graph;
  const Node &node = graph.nodes[id];
  if (node.begin == node.end || !graph.instructions[node.end - 1]->isTerminator())
    return;
  std::optional<BranchTest> test = machine.target.architecture->read_branch(*node.block);
  if (!test)
    return;
  Step step = node.begin;
  for (cursor.enter(id); step < node.end && graph.instructions[step] != test->before; ++step)
    cursor.advance(step);
  Cell left = machine.cells.of_register(test->left);
  Cell right = test->right ? machine.cells.of_register(test->right) : none;
  if (step == node.end || left == none || (test->right && right == none))
    return;

  unsigned bits = machine.target.shape(test->left).bits;
  for (NodeId next : node.successors) {
    auto distance = test->distances.find(graph.nodes[next].block);
    if (distance == test->distances.end() || graph.nodes[next].predecessors.size() != 1)
      continue;
    Term one = cursor[left];
    Term other = (right == none ? Term() : cursor[right]) + distance->second;
    for (auto [term, equal] : {std::pair(one, other), std::pair(other, one)})
      if (machine.values.core(term) != 0)
        by_core[machine.values.core(term)].push_back({term, equal, bits, next});
  }
}

void Equalities::find_dominators(const FlowGraph &graph) {
  std::vector<NodeId> parents(graph.nodes.size(), none);
  parents[0] = 0;
  for (bool changed = true; std::exchange(changed, false);) {
    for (NodeId id : llvm::drop_begin(graph.order)) {
      NodeId common = graph.nodes[id].predecessors[0];
      for (NodeId other : graph.nodes[id].predecessors) {
        while (parents[other] != none && other != common) {
          NodeId &later = graph.nodes[other].rank > graph.nodes[common].rank ? other : common;
          later = parents[later];
        }
      }
      changed |= std::exchange(parents[id], common) != common;
    }
  }

  tree.resize(graph.nodes.size());
  for (NodeId id : llvm::reverse(llvm::drop_begin(graph.order))) {
    Subtree &own = tree[id];
    Subtree &parent = tree[parents[id]];
    own.last_rank = std::max(own.last_rank, graph.nodes[id].rank);
    parent.last_rank = std::max(parent.last_rank, own.last_rank);
    own.number = std::exchange(parent.size, parent.size + own.size);
  }
  // So far each number is relative to the parent's.
  for (NodeId id : llvm::drop_begin(graph.order))
    tree[id].number += tree[parents[id]].number;
}

llvm::ArrayRef<Equalities::Equality> Equalities::of(Value core) const {
  auto found = by_core.find(core);
  return found == by_core.end() ? llvm::ArrayRef<Equality>() : found->second;
}

bool Equalities::holds_in(const Equality &equality, NodeId node) const {
  return tree[node].number - tree[equality.node].number < tree[equality.node].size;
}

} // namespace dwarfcov
