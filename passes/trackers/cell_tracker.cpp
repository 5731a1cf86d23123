// Keeps, for each variable, the cells that hold it, as far as the level of tracking allows.
#include "passes/trackers/cell_tracker.h"

#include "llvm/CodeGen/MachineInstr.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"

namespace dwarfcov {
namespace {

/// An operand of the form, and a cell that holds it.
using Holder = std::pair<unsigned, Cell>;

struct Holders {
  FormId form;
  /// For each operand, the cell shown comes before its backups.
  llvm::SmallVector<Holder, 3> list;

  bool operator==(const Holders &) const = default;
  friend llvm::hash_code hash_value(const Holders &holders) {
    return llvm::hash_combine(holders.form, llvm::hash_combine_range(holders.list));
  }
};

class CellTracker final : public Tracker {
public:
  CellTracker(Tracking level, Machine &machine, const Variables &variables,
              const Assignments &assignments)
      : Tracker(machine, variables, assignments), level(level), variables_in(machine.cells.size()) {
  }

  void advance(Step step) override {
    for (const Effect &effect : machine.effects.of(step)) {
      overwrite(effect);
      if (effect.copied_bits() && effect.left.cell != effect.cell)
        follow_copy(effect, step);
    }
  }

  std::optional<Location> locate(const Request &request, const Cursor &cursor) override {
    if (states[request.variable] == none)
      return std::nullopt;
    const Holders &holders = pool[states[request.variable]];
    const Form &form = assignments.forms[holders.form];
    auto cell_of = [&](unsigned wanted) {
      for (auto [operand, cell] : holders.list)
        if (operand == wanted && !llvm::is_contained(request.avoided, cell) &&
            (!is_slot(cell) || cursor.reach_slot(cell)))
          return cell;
      return none;
    };

    Location location;
    auto push_operand = [&](unsigned operand) {
      Cell cell = cell_of(operand);
      unsigned bits = form.operands[operand].bits;
      if (cell == none)
        return false;
      if (form.is_plain()) // Then this is all of the location.
        return location.place_in(machine, cursor, cell, bits);
      if (!location.push_cell(machine, cursor, cell, bits))
        return false;
      // An expression may rely on the bits above a narrow operand.
      Upper upper = machine.target.architecture->upper_half;
      if (is_slot(cell) ? upper == Upper::sign
                        : upper == Upper::zero && is_integer(cell) &&
                              !machine.values.is_extended(cursor[cell], bits, upper))
        location.extend(machine, bits, upper);
      return true;
    };
    if (!location.fill_in(machine, cursor, form, push_operand))
      return std::nullopt;
    return location;
  }

private:
  bool is_slot(Cell cell) const { return machine.cells[cell].is_slot(); }
  bool is_integer(Cell cell) const { return machine.cells[cell].is_integer(); }
  /// An expression can only read integer registers and memory.
  bool can_hold(FormId form, Cell cell) const {
    return assignments.forms[form].is_plain() || is_slot(cell) || is_integer(cell);
  }
  unsigned bits_of(const Holders &holders, unsigned operand) const {
    return assignments.forms[holders.form].operands[operand].bits;
  }

  /// Returns `none` unless every operand is still in some cell.
  State intern(Holders holders) {
    return assignments.forms[holders.form].is_covered_by(holders.list)
               ? pool.intern(std::move(holders))
               : none;
  }

  State state_of(const Assignment &assignment) override {
    Holders holders = {.form = assignment.form};
    for (auto [index, operand] : llvm::enumerate(assignment.operands)) {
      if (operand.cell != none)
        holders.list.emplace_back(index, operand.cell);
      for (Cell cell : operand.copies)
        if (level >= Tracking::backup_local && can_hold(assignment.form, cell))
          holders.list.emplace_back(index, cell);
    }
    return intern(std::move(holders));
  }

  void on_new_state(Variable variable, State state) override {
    for (auto [operand, cell] : pool[state].list)
      add_to_cell(cell, variable);
  }

  void add_to_cell(Cell cell, Variable variable) {
    if (llvm::is_contained(variables_in[cell], variable))
      return;
    // Variables that have left the cell are only removed here and when the cell is written.
    llvm::erase_if(variables_in[cell], [&](Variable other) {
      return states[other] == none ||
             !llvm::is_contained(llvm::make_second_range(pool[states[other]].list), cell);
    });
    variables_in[cell].push_back(variable);
  }

  void overwrite(const Effect &effect) {
    unsigned kept_bits = effect.left.cell == effect.cell ? effect.copied_bits() : 0;
    for (Variable variable : variables_in[effect.cell]) {
      if (states[variable] == none)
        continue;
      Holders holders = pool[states[variable]];
      llvm::erase_if(holders.list, [&](Holder holder) {
        return holder.second == effect.cell && bits_of(holders, holder.first) > kept_bits;
      });
      states[variable] = intern(std::move(holders));
    }
    if (kept_bits == 0)
      variables_in[effect.cell].clear();
  }

  /// Whether the code is giving up the source of this copy for a place that outlasts calls.
  bool is_spill_or_save(const Effect &copy, Step step) const {
    if (is_slot(copy.left.cell))
      return false;
    if (is_slot(copy.cell))
      return !machine.cells[copy.cell].is_lane();
    const llvm::MachineInstr *instruction = machine.graph.instructions[step];
    if (copy.in_delay_slot)
      instruction = instruction->getNextNode();
    llvm::MCRegister destination = machine.cells[copy.cell].register_for(copy.copied_bits());
    return machine.target.registers.isCalleeSavedPhysReg(destination, machine.function) &&
           llvm::any_of(instruction->all_uses(), [&](const llvm::MachineOperand &use) {
             return use.isKill() && machine.cells.of_register(use.getReg()) == copy.left.cell;
           });
  }

  void follow_copy(const Effect &copy, Step step) {
    if (level < Tracking::copies || variables_in[copy.left.cell].empty() ||
        machine.cells[copy.cell].kind == CellInfo::Kind::reference ||
        (level == Tracking::copies && !is_spill_or_save(copy, step)))
      return;
    for (Variable variable : variables_in[copy.left.cell]) {
      if (states[variable] == none)
        continue;
      Holders holders = pool[states[variable]];
      if (!can_hold(holders.form, copy.cell))
        continue;
      for (size_t index : llvm::seq(holders.list.size())) {
        auto [operand, cell] = holders.list[index];
        if (cell != copy.left.cell || bits_of(holders, operand) > copy.copied_bits())
          continue;
        if (level == Tracking::copies)
          holders.list[index].second = copy.cell;
        else
          holders.list.emplace_back(operand, copy.cell);
      }
      if (holders == pool[states[variable]])
        continue;
      states[variable] = intern(std::move(holders));
      add_to_cell(copy.cell, variable);
    }
  }

  State join(NodeId /*node*/, llvm::ArrayRef<IncomingState> arrivals, State before) override {
    State result = before == none ? arrivals[0].state : before;
    for (IncomingState arrival : arrivals) {
      if (arrival.state == result)
        continue;
      Holders common = pool[result];
      const Holders &other = pool[arrival.state];
      if (other.form != common.form)
        return none;
      llvm::erase_if(common.list,
                     [&](Holder holder) { return !llvm::is_contained(other.list, holder); });
      result = intern(std::move(common));
      if (result == none)
        break;
    }
    return result;
  }

  State leave(NodeId node, State state) override {
    const std::vector<Node> &nodes = machine.graph.nodes;
    bool block_goes_on = node + 1 < nodes.size() && nodes[node + 1].block == nodes[node].block;
    if (level == Tracking::off)
      return block_goes_on ? state : none;
    if (level != Tracking::backup_local || block_goes_on)
      return state;
    Holders shown = {.form = pool[state].form};
    for (Holder holder : pool[state].list)
      if (!llvm::is_contained(llvm::make_first_range(shown.list), holder.first))
        shown.list.push_back(holder);
    return intern(std::move(shown));
  }

  const Tracking level;
  Pool<Holders> pool;
  /// For each cell, the variables that it holds, and perhaps some that it held.
  std::vector<llvm::SmallVector<Variable, 4>> variables_in;
};

} // namespace

std::unique_ptr<Tracker> make_cell_tracker(Tracking level, Machine &machine,
                                           const Variables &variables,
                                           const Assignments &assignments) {
  return std::make_unique<CellTracker>(level, machine, variables, assignments);
}

} // namespace dwarfcov
