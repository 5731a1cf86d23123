// All that we know of a function's machine code before looking at its variables, and a cursor to
// walk through it.
#pragma once

#include "passes/machine/numbering.h"

namespace dwarfcov {

struct Machine {
  Machine(llvm::MachineFunction &function, const FlowGraph &graph, Cells &cells, Target &target);

  /// The cell in which `value` enters the function, or `none`.
  Cell entry_cell(Value value) const {
    Cell cell = value - numbering.at_entry(0).value;
    return cell < cells.size() ? cell : none;
  }

  /// The cells that a debugger cannot read in this frame while the call at `step` runs. For a tail
  /// call that is all of them.
  llvm::SmallVector<Cell, 64> cells_lost_in_call(Step step) const;

  llvm::MachineFunction &function;
  const FlowGraph &graph;
  const Cells &cells;
  Target &target;
  const Effects effects;
  Values values;
  const Numbering numbering;
  /// The width of DWARF's expression stack.
  const unsigned address_bits;
  const bool is_big_endian;
  /// How far below the stack pointer memory is safe from signal handlers.
  const unsigned red_zone_bytes;

private:
  /// The registers that outlast a call, but that a debugger may misread while it runs.
  llvm::SmallVector<Cell, 0> misread_in_calls;
};

/// What the cells hold just before some step.
class Cursor {
public:
  explicit Cursor(const Machine &machine)
      : machine(machine), contents(machine.cells.size()), cores(machine.cells.size()) {}

  void enter(NodeId node);
  void advance(Step step);

  Term operator[](Cell cell) const { return contents[cell]; }

  /// Calls `visit` with each cell whose content is an extension of `core`, plus any constant.
  void for_each_holder(Value core, llvm::function_ref<void(Cell)> visit) const;
  bool is_held(Value core) const { return core < holder_counts.size() && holder_counts[core] > 0; }

  /// How to address a stack object now, unless its frame is not yet set up or already gone.
  /// The red zone counts only for a slot, whose content we know.
  std::optional<Address> reach(Address in_body, bool is_slot) const;
  std::optional<Address> reach_slot(Cell slot) const {
    if (machine.cells[slot].is_lane())
      return std::nullopt;
    return reach({machine.cells[slot].base, machine.cells[slot].offset}, true);
  }

private:
  void set(Cell cell, Term term);

  const Machine &machine;
  std::vector<Term> contents;
  std::vector<Value> cores;
  std::vector<unsigned> holder_counts;
};

/// Calls `visit(step, instruction, cursor)` just before each step that can be reached.
template <class Visitor> void for_each_step(const Machine &machine, Visitor visit) {
  Cursor cursor(machine);
  for (NodeId node : machine.graph.order) {
    cursor.enter(node);
    for (Step step : machine.graph.nodes[node].steps()) {
      visit(step, *machine.graph.instructions[step], std::as_const(cursor));
      cursor.advance(step);
    }
  }
}

} // namespace dwarfcov
