// The control flow of a machine function, exact enough to carry facts along its edges.
//
// A machine block may be left before its end: by an exception, by `asm goto`, or by the first of
// two branches that each have a delay slot. What follows did not run on that edge, so we cut the
// block there:
//
//   call f; $rbx = COPY $rax; jmp next   ->   [call f] -> landing pad
//                                               `-> [$rbx = COPY $rax; jmp next] -> next
//
// Hence every edge leaves its node after the node's last step.
#pragma once

#include "llvm/ADT/Sequence.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov {

/// An instruction, a bundle or a debug record, numbered in layout order.
using Step = unsigned;
using NodeId = unsigned;
constexpr unsigned none = ~0U;

struct Node {
  llvm::MachineBasicBlock *block = nullptr;
  Step begin = 0;
  Step end = 0;
  /// The position in reverse post-order, or `none` if the node cannot be reached.
  unsigned rank = none;
  /// The loop that this node heads, if any.
  unsigned loop = none;
  /// The reachable predecessors, by rank. So the first never arrives over a back edge.
  llvm::SmallVector<NodeId, 2> predecessors;
  llvm::SmallVector<NodeId, 2> successors;

  auto steps() const { return llvm::seq(begin, end); }
};

struct Loop {
  /// The header comes first.
  std::vector<NodeId> nodes;
  unsigned last_rank = 0;
  bool has_side_entry = false;
};

struct FlowGraph {
  explicit FlowGraph(llvm::MachineFunction &function);

  std::vector<llvm::MachineInstr *> instructions;
  std::vector<NodeId> node_of_step;
  /// The nodes are in layout order, after an empty node 0 that stands for the function's entry.
  std::vector<Node> nodes;
  /// The nodes that can be reached, by rank.
  std::vector<NodeId> order;
  /// The loops are ordered by the rank of their headers.
  std::vector<Loop> loops;
};

} // namespace dwarfcov
