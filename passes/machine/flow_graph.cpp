// Cuts blocks into nodes, ranks those in reverse post-order, and finds the loops.
#include "passes/machine/flow_graph.h"

namespace dwarfcov {
namespace {

using Blocks = llvm::SmallVector<const llvm::MachineBasicBlock *, 2>;

bool branches_to(const llvm::MachineInstr &instruction, const llvm::MachineBasicBlock *target) {
  return llvm::any_of(instruction.operands(), [&](const llvm::MachineOperand &operand) {
    return operand.isMBB() && operand.getMBB() == target;
  });
}

/// The successors to which `instruction` may go without running the rest of its block.
Blocks early_exits(const llvm::MachineInstr &instruction) {
  Blocks exits;
  bool is_asm_goto = instruction.getOpcode() == llvm::TargetOpcode::INLINEASM_BR;
  if (!instruction.isCall() && !instruction.isBranch() && !is_asm_goto)
    return exits;
  for (const llvm::MachineBasicBlock *successor : instruction.getParent()->successors())
    if ((instruction.isCall() && successor->isEHPad()) ||
        (is_asm_goto && successor->isInlineAsmBrIndirectTarget()) ||
        (instruction.isBundled() && instruction.isConditionalBranch() &&
         branches_to(instruction, successor)))
      exits.push_back(successor);
  return exits;
}

/// Whether the end of `block` leads to `successor`, which an earlier instruction also leads to.
bool also_reached_at_end(const llvm::MachineBasicBlock &block,
                         const llvm::MachineBasicBlock *successor) {
  if (successor->isEHPad())
    return false;
  auto last = block.getLastNonDebugInstr();
  return last->isBarrier() ? last->isIndirectBranch() || branches_to(*last, successor)
                           : block.isLayoutSuccessor(successor);
}

void cut_into_nodes(FlowGraph &graph, llvm::MachineFunction &function) {
  std::vector<NodeId> first_node(function.getNumBlockIDs());
  std::vector<std::pair<NodeId, const llvm::MachineBasicBlock *>> edges = {{0, &function.front()}};
  graph.nodes.push_back({.block = &function.front()});
  auto start_node = [&](llvm::MachineBasicBlock &block) {
    Step step = graph.instructions.size();
    graph.nodes.push_back({.block = &block, .begin = step, .end = step});
  };

  for (llvm::MachineBasicBlock &block : function) {
    first_node[block.getNumber()] = graph.nodes.size();
    start_node(block);
    Blocks left_early;
    for (llvm::MachineInstr &instruction : block) {
      NodeId node = graph.nodes.size() - 1;
      graph.instructions.push_back(&instruction);
      graph.node_of_step.push_back(node);
      ++graph.nodes[node].end;
      Blocks exits = early_exits(instruction);
      if (exits.empty())
        continue;
      for (const llvm::MachineBasicBlock *exit : exits)
        edges.emplace_back(node, exit);
      left_early.append(exits);
      graph.nodes[node].successors.push_back(node + 1);
      start_node(block);
    }
    for (const llvm::MachineBasicBlock *successor : block.successors())
      if (!llvm::is_contained(left_early, successor) || also_reached_at_end(block, successor))
        edges.emplace_back(graph.nodes.size() - 1, successor);
  }
  for (auto [from, to] : edges)
    graph.nodes[from].successors.push_back(first_node[to->getNumber()]);
}

void rank_nodes(FlowGraph &graph) {
  std::vector<bool> seen(graph.nodes.size());
  std::vector<std::pair<NodeId, unsigned>> path = {{0, 0}};
  while (!path.empty()) {
    auto [node, next] = path.back();
    llvm::ArrayRef<NodeId> successors = graph.nodes[node].successors;
    if (next == successors.size()) {
      graph.order.push_back(node);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    if (!seen[successors[next]]) {
      seen[successors[next]] = true;
      path.emplace_back(successors[next], 0);
    }
  }
  std::ranges::reverse(graph.order);
  for (auto [rank, node] : llvm::enumerate(graph.order)) {
    graph.nodes[node].rank = rank;
    for (NodeId successor : graph.nodes[node].successors)
      graph.nodes[successor].predecessors.push_back(node);
  }
}

void find_loops(FlowGraph &graph) {
  std::vector<NodeId> seen_for(graph.nodes.size(), none);
  for (NodeId header : graph.order) {
    unsigned rank = graph.nodes[header].rank;
    llvm::SmallVector<NodeId> pending;
    for (NodeId predecessor : graph.nodes[header].predecessors)
      if (graph.nodes[predecessor].rank >= rank)
        pending.push_back(predecessor);
    if (pending.empty())
      continue;

    Loop loop = {.nodes = {header}, .last_rank = rank};
    seen_for[header] = header;
    while (!pending.empty()) {
      NodeId id = pending.pop_back_val();
      const Node &node = graph.nodes[id];
      if (node.rank < rank) {
        loop.has_side_entry = true;
      } else if (std::exchange(seen_for[id], header) != header) {
        loop.nodes.push_back(id);
        loop.last_rank = std::max(loop.last_rank, node.rank);
        pending.append(node.predecessors);
      }
    }
    graph.nodes[header].loop = graph.loops.size();
    graph.loops.push_back(std::move(loop));
  }
}

} // namespace

FlowGraph::FlowGraph(llvm::MachineFunction &function) {
  cut_into_nodes(*this, function);
  rank_nodes(*this);
  find_loops(*this);
}

} // namespace dwarfcov
