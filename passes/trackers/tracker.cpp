// Solves the dataflow problem that all trackers share, with a worklist in order of rank.
#include "passes/trackers/tracker.h"

#include "llvm/ADT/BitVector.h"

namespace dwarfcov {

Tracker::Tracker(Machine &machine, const Variables &variables, const Assignments &assignments)
    : machine(machine), variables(variables), assignments(assignments),
      states(variables.size(), none), last_ranks(variables.size()),
      at_end(machine.graph.nodes.size()), at_loop_header(machine.graph.loops.size()),
      is_listed(variables.size()) {
  find_last_ranks();
}

// Without this bound, every inlined variable would be carried to the end of the function. A state
// is needed up to the end of its scope, and round any loop that it enters on the way there.
void Tracker::find_last_ranks() {
  const FlowGraph &graph = machine.graph;
  std::vector<unsigned> first_ranks(variables.size(), none);
  for (const Assignment &assignment : assignments.all) {
    unsigned rank = graph.nodes[graph.node_of_step[assignment.step]].rank;
    first_ranks[assignment.variable] = std::min(first_ranks[assignment.variable], rank);
  }

  std::vector<unsigned> loop_at_rank(graph.order.size());
  std::vector<unsigned> outer_loop(graph.loops.size());
  unsigned open = none;
  for (auto [rank, node] : llvm::enumerate(graph.order)) {
    while (open != none && graph.loops[open].last_rank < rank)
      open = outer_loop[open];
    if (unsigned loop = graph.nodes[node].loop; loop != none)
      outer_loop[loop] = std::exchange(open, loop);
    loop_at_rank[rank] = open;
  }

  for (auto [variable, last] : llvm::enumerate(last_ranks)) {
    last = variables.scope_of(variable).last_rank;
    for (unsigned loop = loop_at_rank[last];
         loop != none && graph.nodes[graph.loops[loop].nodes[0]].rank > first_ranks[variable];
         loop = outer_loop[loop])
      last = std::max(last, graph.loops[loop].last_rank);
  }
}

Tracker::Entries Tracker::arriving(NodeId id) {
  const Node &node = machine.graph.nodes[id];
  if (node.predecessors.empty())
    return {};
  const Entries &first = *at_end[node.predecessors[0]];
  if (node.predecessors.size() == 1)
    return first;

  // An edge that the analysis has not yet reached is assumed to agree.
  llvm::SmallVector<IncomingState, 4> arrivals;
  llvm::SmallVector<llvm::ArrayRef<Entry>, 4> remaining;
  for (NodeId predecessor : node.predecessors) {
    if (at_end[predecessor]) {
      arrivals.push_back({predecessor, none});
      remaining.push_back(*at_end[predecessor]);
    }
  }
  bool has_before = node.loop != none && at_loop_header[node.loop];
  if (has_before)
    remaining.push_back(*at_loop_header[node.loop]);

  Entries result;
  for (Entry entry : first) {
    bool is_everywhere = llvm::all_of(remaining, [&](llvm::ArrayRef<Entry> &entries) {
      entries = entries.drop_while([&](Entry other) { return other.variable < entry.variable; });
      return !entries.empty() && entries[0].variable == entry.variable;
    });
    if (!is_everywhere)
      continue;
    for (auto [arrival, entries] : llvm::zip(arrivals, remaining))
      arrival.state = entries[0].state;
    State state = join(id, arrivals, has_before ? remaining.back()[0].state : none);
    if (state != none)
      result.push_back({entry.variable, state});
  }
  if (node.loop != none)
    at_loop_header[node.loop] = result;
  return result;
}

void Tracker::set(Variable variable, State state) {
  states[variable] = state;
  if (state == none)
    return;
  if (!is_listed[variable])
    listed.push_back(variable);
  is_listed[variable] = true;
  on_new_state(variable, state);
}

void Tracker::enter(NodeId node) {
  for (Variable variable : listed) {
    states[variable] = none;
    is_listed[variable] = false;
  }
  listed.clear();
  for (Entry entry : arriving(node))
    set(entry.variable, entry.state);
  upcoming = assignments.in(machine.graph.nodes[node]);
}

void Tracker::assign_before(Step step, llvm::SmallVectorImpl<Variable> &touched) {
  while (!upcoming.empty() && upcoming[0].step == step) {
    const Assignment &assignment = upcoming.consume_front();
    for (Variable other : variables[assignment.variable].overlapping)
      if (std::exchange(states[other], none) != none)
        touched.push_back(other);
    set(assignment.variable, assignment.form == none ? none : state_of(assignment));
    touched.push_back(assignment.variable);
  }
}

Tracker::Entries Tracker::leaving(NodeId id) {
  Entries result;
  llvm::sort(listed);
  for (Variable variable : listed)
    if (states[variable] != none && machine.graph.nodes[id].rank <= last_ranks[variable])
      if (State state = leave(id, states[variable]); state != none)
        result.push_back({variable, state});
  result.shrink_to_fit();
  return result;
}

void Tracker::solve() {
  const FlowGraph &graph = machine.graph;
  llvm::BitVector pending(graph.order.size(), true);
  llvm::SmallVector<Variable> touched;
  while (pending.any()) {
    for (int rank = pending.find_first(); rank >= 0; rank = pending.find_next(rank)) {
      pending.reset(rank);
      NodeId id = graph.order[rank];
      enter(id);
      for (Step step : graph.nodes[id].steps()) {
        assign_before(step, touched);
        advance(step);
      }
      touched.clear();
      Entries entries = leaving(id);
      if (at_end[id] == entries)
        continue;
      at_end[id] = std::move(entries);
      for (NodeId successor : graph.nodes[id].successors)
        pending.set(graph.nodes[successor].rank);
    }
  }
}

} // namespace dwarfcov
