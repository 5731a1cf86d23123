// Walks the function, and locates a variable again when it is assigned, when a cell that its
// location reads is written, and when a value that it waits for appears.
#include "passes/trackers/table_writer.h"

#include "passes/variables/shadows.h"
#include "llvm/ADT/SetVector.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

/// Any number of variables can be computed from one register, and all must be located again each
/// time it changes. To keep the table linear in the code, each instruction earns so many of these
/// relocations, up to a limit. Past that, a variable only takes a location that needs none.
constexpr int relocations_per_instruction = 2;
constexpr int most_saved_relocations = 1024;

class TableWriter {
public:
  TableWriter(Tracker &tracker, const Assignments &assignments)
      : tracker(tracker), machine(tracker.machine), variables(tracker.variables), cursor(machine),
        shown(variables.size()), readers(machine.cells.size()) {
    table.tracked_homes = assignments.tracked_homes;
    table.assignment_counts.resize(variables.size());
    for (const Assignment &assignment : assignments.all)
      table.assignment_counts[assignment.variable] += !assignment.is_repeat;
    for (Variable variable : llvm::seq(variables.size())) {
      llvm::DebugVariable &identity = table.variables.emplace_back(variables[variable]).identity;
      identity = {source_variable(identity.getVariable()), identity.getFragment(),
                  identity.getInlinedAt()};
    }
  }

  LocationTable write() && {
    const FlowGraph &graph = machine.graph;
    for (NodeId id : llvm::seq<NodeId>(1, graph.nodes.size()))
      if (graph.nodes[id].rank != none)
        write_node(id);
    start_moment(moment_before(graph.instructions.size()));
    return std::move(table);
  }

private:
  struct Shown {
    /// The last location that the variable had, and its index in the table.
    Location location;
    unsigned index = none;
    /// Whether it has that location now.
    bool is_open = false;
    bool is_due = false;
  };

  void write_node(NodeId id) {
    const Node &node = machine.graph.nodes[id];
    bool starts_block = node.block != block;
    if (starts_block)
      start_block(id);
    tracker.enter(id);
    cursor.enter(id);
    // The analysis may have dropped some variables where it cut the block.
    llvm::append_range(touched, starts_block ? tracker.candidates() : llvm::ArrayRef(opened));

    for (Step step : node.steps()) {
      tracker.assign_before(step, touched);
      if (!machine.graph.instructions[step]->isMetaInstruction())
        update_before(step);
      tracker.advance(step);
      cursor.advance(step);
      invalidate_after(step);
    }
  }

  void start_block(NodeId id) {
    const std::vector<Node> &nodes = machine.graph.nodes;
    block = nodes[id].block;
    while (id + 1 < nodes.size() && nodes[id + 1].block == block)
      ++id;
    block_end = nodes[id].end;
    for (Variable variable : opened)
      shown[variable].is_open = false;
    opened.clear();
    for (Cell cell : cells_with_readers)
      readers[cell].clear();
    cells_with_readers.clear();
    awaiting.clear();
    expiring.clear();
    unlocated.clear();
    touched.clear();
  }

  void start_moment(Moment moment) { table.first.resize(moment + 1, table.changes.size()); }

  /// Returns the touched variables, each once.
  llvm::SmallVector<Variable> take_touched() {
    llvm::SmallVector<Variable> due;
    for (Variable variable : touched)
      if (!std::exchange(shown[variable].is_due, true))
        due.push_back(variable);
    for (Variable variable : due)
      shown[variable].is_due = false;
    touched.clear();
    return due;
  }

  void update_before(Step step) {
    const MachineInstr &instruction = *machine.graph.instructions[step];
    relocations = std::min(relocations + relocations_per_instruction, most_saved_relocations);

    // While a callee runs, a debugger looks at the caller as if it stood at the call's last byte.
    llvm::SmallVector<Cell> lost_in_slot;
    llvm::SmallVector<Cell, 64> lost_in_call;
    if (instruction.isCall() && !instruction.isReturn())
      for (const Effect &effect : machine.effects.of(step))
        if (effect.in_delay_slot)
          lost_in_slot.push_back(effect.cell);
    if (instruction.isCall() && tracker.prepares_for_calls())
      lost_in_call = machine.cells_lost_in_call(step);
    else
      lost_in_call.append(lost_in_slot);
    for (Cell cell : lost_in_call)
      llvm::append_range(touched, readers[cell]);
    if (instruction.isCall())
      touched.append(expiring.lookup(step));

    const Semantics *row = machine.target.semantics(instruction.getOpcode());
    bool displaces_stack = row && row->operation == Operation::push_and_pop;
    if (displaces_stack)
      llvm::append_range(touched, readers[machine.cells.stack_pointer]);

    start_moment(moment_before(step));
    llvm::SmallVector<std::pair<Variable, std::optional<Location>>, 2> in_call;
    for (Variable variable : take_touched()) {
      if (!variables.scope_of(variable).meets(step, block_end)) {
        show(variable, std::nullopt);
        continue;
      }
      std::optional<Location> location = locate(variable, step, lost_in_call);
      // A tail call gives up the frame.
      if (instruction.isReturn() && !lost_in_call.empty() && location && !location->cells.empty())
        location.reset();
      if (instruction.isCall() && location && location->last_step == step)
        location.reset();
      // An entry value may not resolve, so it only takes over once the callee runs.
      if (lost_in_call.size() > lost_in_slot.size() && (!location || location->is_entry_value))
        if (std::optional<Location> brief = locate(variable, step, lost_in_slot); brief != location)
          in_call.emplace_back(variable, std::exchange(location, std::move(brief)));
      if (displaces_stack && location &&
          llvm::is_contained(location->cells, machine.cells.stack_pointer))
        location.reset();
      show(variable, std::move(location));
      if (!lost_in_slot.empty() || displaces_stack)
        touched.push_back(variable);
    }

    start_moment(moment_in_call(step));
    for (auto &[variable, location] : in_call) {
      show(variable, std::move(location));
      touched.push_back(variable);
    }
  }

  std::optional<Location> locate(Variable variable, Step step, llvm::ArrayRef<Cell> avoided) {
    const Shown &last = shown[variable];
    return tracker.locate({.variable = variable,
                           .step = step,
                           .avoided = avoided,
                           .previous = last.index == none ? nullptr : &last.location,
                           .may_compute = relocations > 0 || !last.location.is_computed()},
                          cursor);
  }

  void show(Variable variable, std::optional<Location> location) {
    Shown &last = shown[variable];
    if (!location || location->is_entry_value)
      await_better(variable, location.has_value());
    if (!location) {
      if (std::exchange(last.is_open, false))
        table.changes.push_back({variable, none});
      return;
    }

    for (Cell cell : location->cells) {
      if (readers[cell].empty())
        cells_with_readers.push_back(cell);
      readers[cell].insert(variable);
    }
    if (Step last_step = std::exchange(location->last_step, none); last_step != none)
      expiring[last_step].push_back(variable);
    bool has_moved = last.index == none || last.location != *location;
    if (has_moved) {
      relocations -= last.location.is_computed() && location->is_computed();
      last.location = *location;
      location->cells.clear();
      last.index = table.locations.intern(std::move(*location));
    }
    if (has_moved || !last.is_open)
      table.changes.push_back({variable, last.index});
    if (!std::exchange(last.is_open, true))
      opened.push_back(variable);
  }

  void await_better(Variable variable, bool has_location) {
    if (relocations <= 0)
      return;
    if (!has_location)
      unlocated.insert(variable);
    llvm::SmallVector<Value> cores;
    tracker.list_awaited(variable, cores);
    for (Value core : cores)
      awaiting[core].push_back(variable);
  }

  void invalidate_after(Step step) {
    touched.append(expiring.lookup(step));
    for (const Effect &effect : machine.effects.of(step)) {
      llvm::append_range(touched, readers[effect.cell]);
      readers[effect.cell].clear();

      // Setting up the frame makes its objects reachable, and reading a lane makes its value so.
      if (machine.cells[effect.cell].is_frame_base ||
          (effect.left.cell != none && machine.cells[effect.left.cell].is_lane()))
        llvm::append_range(touched, unlocated.takeVector());
      if (auto waiting = awaiting.find(machine.values.core(cursor[effect.cell]));
          waiting != awaiting.end()) {
        touched.append(waiting->second);
        awaiting.erase(waiting);
      }
    }
  }

  Tracker &tracker;
  Machine &machine;
  const Variables &variables;
  Cursor cursor;
  LocationTable table;
  std::vector<Shown> shown;
  int relocations = most_saved_relocations;

  // The other members describe the current block.
  const llvm::MachineBasicBlock *block = nullptr;
  Step block_end = 0;
  /// Variables whose location may have changed.
  llvm::SmallVector<Variable> touched;
  std::vector<Variable> opened;
  std::vector<llvm::SmallSetVector<Variable, 8>> readers;
  std::vector<Cell> cells_with_readers;
  llvm::SetVector<Variable> unlocated;
  llvm::DenseMap<Value, llvm::SmallVector<Variable, 2>> awaiting;
  /// The variables whose copy in memory each step may change.
  llvm::DenseMap<Step, llvm::SmallVector<Variable, 2>> expiring;
};

} // namespace

LocationTable write_table(Tracker &tracker, const Assignments &assignments) {
  return TableWriter(tracker, assignments).write();
}

} // namespace dwarfcov
