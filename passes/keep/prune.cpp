// Runs the tracker of `best`. A store stays if it reaches a call at which some variable has no
// location without our slots, and one with them.
#include "passes/keep/prune.h"

#include "passes/keep/needs.h"
#include "passes/machine/instructions.h"
#include "passes/repairs/repairs.h"
#include "passes/trackers/value_tracker.h"

namespace dwarfcov::keep {
namespace {

class Pruner {
public:
  Pruner(Machine &machine, llvm::ArrayRef<int> backups)
      : machine(machine), graph(machine.graph), is_needed(graph.instructions.size()) {
    for (int index : backups)
      if (Cell cell = machine.cells.of_frame_index(index); cell != none) {
        slots.insert(cell);
        objects.insert(index);
      }
  }

  void find_needed_stores(const CodeHistory &history) {
    Variables variables(machine.function, graph);
    Assignments assignments = read_assignments(machine, variables, history);
    keep_named_slots(assignments);
    repair_assignments(machine, variables, history, assignments, /*may_add_lists=*/false);
    std::unique_ptr<Tracker> tracker =
        make_value_tracker(machine, variables, assignments, Purpose::locations).tracker;
    tracker->solve();

    llvm::DenseSet<const llvm::BasicBlock *> normal =
        list_blocks_outside_cleanups(machine.function.getFunction().getEntryBlock());
    Cursor cursor(machine);
    llvm::SmallVector<Variable> touched;
    for (NodeId id : graph.order) {
      const Node &node = graph.nodes[id];
      const llvm::BasicBlock *source = node.block ? node.block->getBasicBlock() : nullptr;
      if (source && !normal.contains(source))
        continue;
      cursor.enter(id);
      tracker->enter(id);
      for (Step step : node.steps()) {
        tracker->assign_before(step, touched);
        for (Variable variable : std::exchange(touched, {}))
          saved_in.erase(variable);
        if (graph.instructions[step]->isCall() && !graph.instructions[step]->isReturn())
          visit_call(*tracker, cursor, step);
        cursor.advance(step);
        for (const Effect &effect : machine.effects.of(step))
          marked_slots.erase(effect.cell);
      }
      saved_in.clear();
      marked_slots.clear();
    }
  }

  void erase_other_stores() {
    const llvm::TargetInstrInfo &instructions = *machine.function.getSubtarget().getInstrInfo();
    auto is_backup = [&](const llvm::MachineMemOperand *access) {
      std::optional<int> index = frame_index_of(*access);
      return index && objects.contains(*index);
    };
    for (auto [step, store] : llvm::enumerate(graph.instructions))
      if (!is_needed[step] && store->mayStore() && !store->memoperands_empty() &&
          llvm::all_of(store->memoperands(), is_backup) && store->all_defs().empty() &&
          !store->isBundled() && !instructions.isPredicated(*store))
        store->eraseFromParent();
  }

private:
  /// An amendment after branch folding may name one of our slots, whatever that holds by then.
  void keep_named_slots(const Assignments &assignments) {
    for (const Assignment &assignment : assignments.all)
      if (!assignment.is_repeat && graph.instructions[assignment.step]->isDebugValue())
        for (const Assignment::Operand &operand : assignment.operands)
          if (operand.cell != none && slots.contains(operand.cell))
            mark_stores_before(assignment.step, operand.cell);
  }

  void visit_call(Tracker &tracker, const Cursor &cursor, Step step) {
    llvm::SmallVector<Cell, 64> lost = machine.cells_lost_in_call(step);
    llvm::SmallVector<Cell, 64> lost_or_ours = lost;
    llvm::append_range(lost_or_ours, slots);
    for (Variable variable : tracker.candidates()) {
      if (auto known = saved_in.find(variable);
          (known != saved_in.end() &&
           marked_slots.lookup_or(known->second.first, none) == known->second.second) ||
          !tracker.variables.scope_of(variable).meets(step, step + 1))
        continue;
      std::optional<Location> saved = tracker.locate({variable, step, lost, nullptr}, cursor);
      if (!saved || llvm::none_of(saved->cells, [&](Cell cell) { return slots.contains(cell); }))
        continue;
      // The plan has no store for an entry value that is sure to resolve.
      if (std::optional<Location> free =
              tracker.locate({variable, step, lost_or_ours, nullptr}, cursor);
          free && !free->is_entry_value)
        continue;
      for (Cell cell : saved->cells) {
        if (!slots.contains(cell))
          continue;
        auto [marked, is_new] = marked_slots.try_emplace(cell, step);
        if (is_new)
          mark_stores_before(step, cell);
        if (saved->is_memory && saved->cells.size() <= 2)
          saved_in[variable] = *marked;
      }
    }
  }

  /// Marks the last store to `slot` on each path to `reader`.
  void mark_stores_before(Step reader, Cell slot) {
    llvm::SmallVector<std::pair<NodeId, Step>> pending = {{graph.node_of_step[reader], reader}};
    while (!pending.empty()) {
      auto [id, end] = pending.pop_back_val();
      const Node &node = graph.nodes[id];
      auto steps = llvm::reverse(llvm::seq(node.begin, end));
      auto last = llvm::find_if(steps, [&](Step step) {
        return llvm::is_contained(
            llvm::map_range(machine.effects.of(step), std::mem_fn(&Effect::cell)), slot);
      });
      if (last != steps.end())
        is_needed.set(*last);
      else
        for (NodeId from : node.predecessors)
          if (searched_nodes.insert({from, slot}).second)
            pending.emplace_back(from, graph.nodes[from].end);
    }
  }

  Machine &machine;
  const FlowGraph &graph;
  /// Our slots as cells, and as frame indices.
  llvm::SetVector<Cell> slots;
  llvm::DenseSet<int> objects;
  llvm::BitVector is_needed;
  llvm::DenseSet<std::pair<NodeId, Cell>> searched_nodes;
  /// These two keep a node with many calls from taking cubic time. One has the slots whose present
  /// content is needed, each with the call that showed it. The other has the variables that are
  /// just there.
  llvm::DenseMap<Cell, Step> marked_slots;
  llvm::DenseMap<Variable, std::pair<Cell, Step>> saved_in;
};

} // namespace

void prune_stores(llvm::MachineFunction &function, Target &target, const CodeHistory &history,
                  llvm::ArrayRef<int> backups, unsigned size_limit) {
  FlowGraph graph(function);
  Cells cells(function, target);
  if (uint64_t(graph.nodes.size()) * cells.size() > size_limit)
    return;
  Machine machine(function, graph, cells, target);
  Pruner pruner(machine, backups);
  pruner.find_needed_stores(history);
  pruner.erase_other_stores();
}

} // namespace dwarfcov::keep
