#include "passes/trackers/ladder.h"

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

class Ladder final : public Tracker {
public:
  Ladder(Variant rung, Machine &machine, const Variables &variables, const Assignments &assignments)
      : Tracker(machine, variables, assignments), rung(rung), tenants(machine.cells.size()) {}

  void pass(Step step) override {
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
      Upper upper = machine.target.upper_half;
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
  bool is_slot(Cell cell) const { return machine.cells[cell].kind == CellInfo::Kind::slot; }
  bool is_integer(Cell cell) const {
    return machine.cells[cell].kind == CellInfo::Kind::integer_register;
  }
  /// An expression can only read integer registers and memory.
  bool can_hold(FormId form, Cell cell) const {
    return assignments.forms[form].is_plain() || is_slot(cell) || is_integer(cell);
  }
  unsigned bits_of(const Holders &holders, unsigned operand) const {
    return assignments.forms[holders.form].operands[operand].bits;
  }

  /// `none` unless every operand is still somewhere.
  State intern(Holders holders) {
    for (auto [index, operand] : llvm::enumerate(assignments.forms[holders.form].operands))
      if (operand.frame_base == none &&
          !llvm::is_contained(llvm::make_first_range(holders.list), index))
        return none;
    return pool.intern(std::move(holders));
  }

  State state_of(const Assignment &assignment) override {
    Holders holders = {.form = assignment.form};
    for (auto [index, operand] : llvm::enumerate(assignment.operands)) {
      if (operand.cell != none)
        holders.list.emplace_back(index, operand.cell);
      for (Cell cell : operand.copies)
        if (rung >= Variant::backup_local && can_hold(assignment.form, cell))
          holders.list.emplace_back(index, cell);
    }
    return intern(std::move(holders));
  }

  void note_state(Variable variable, State state) override {
    for (auto [operand, cell] : pool[state].list)
      add_tenant(cell, variable);
  }

  void add_tenant(Cell cell, Variable variable) {
    if (llvm::is_contained(tenants[cell], variable))
      return;
    // Those that have moved on are only removed here and when the cell is written.
    llvm::erase_if(tenants[cell], [&](Variable other) {
      return states[other] == none ||
             !llvm::is_contained(llvm::make_second_range(pool[states[other]].list), cell);
    });
    tenants[cell].push_back(variable);
  }

  void overwrite(const Effect &effect) {
    unsigned kept_bits = effect.left.cell == effect.cell ? effect.copied_bits() : 0;
    for (Variable variable : tenants[effect.cell]) {
      if (states[variable] == none)
        continue;
      Holders holders = pool[states[variable]];
      llvm::erase_if(holders.list, [&](Holder holder) {
        return holder.second == effect.cell && bits_of(holders, holder.first) > kept_bits;
      });
      states[variable] = intern(std::move(holders));
    }
    if (kept_bits == 0)
      tenants[effect.cell].clear();
  }

  /// Whether the code is giving up the source of this copy for a place that outlasts calls.
  bool is_move_to_safety(const Effect &copy, Step step) const {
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
    if (rung < Variant::copies || tenants[copy.left.cell].empty() ||
        machine.cells[copy.cell].kind == CellInfo::Kind::reference ||
        (rung == Variant::copies && !is_move_to_safety(copy, step)))
      return;
    for (Variable variable : tenants[copy.left.cell]) {
      if (states[variable] == none)
        continue;
      Holders holders = pool[states[variable]];
      if (!can_hold(holders.form, copy.cell))
        continue;
      for (size_t index : llvm::seq(holders.list.size())) {
        auto [operand, cell] = holders.list[index];
        if (cell != copy.left.cell || bits_of(holders, operand) > copy.copied_bits())
          continue;
        if (rung == Variant::copies)
          holders.list[index].second = copy.cell;
        else
          holders.list.emplace_back(operand, copy.cell);
      }
      if (holders == pool[states[variable]])
        continue;
      states[variable] = intern(std::move(holders));
      add_tenant(copy.cell, variable);
    }
  }

  State join(NodeId /*node*/, llvm::ArrayRef<Arrival> arrivals, State before) override {
    State result = before == none ? arrivals[0].state : before;
    for (Arrival arrival : arrivals) {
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
    if (rung == Variant::off)
      return block_goes_on ? state : none;
    if (rung != Variant::backup_local || block_goes_on)
      return state;
    Holders shown = {.form = pool[state].form};
    for (Holder holder : pool[state].list)
      if (!llvm::is_contained(llvm::make_first_range(shown.list), holder.first))
        shown.list.push_back(holder);
    return intern(std::move(shown));
  }

  const Variant rung;
  Pool<Holders> pool;
  /// For each cell, the variables that it holds, and perhaps some that it held.
  std::vector<llvm::SmallVector<Variable, 4>> tenants;
};

} // namespace

std::unique_ptr<Tracker> make_ladder_tracker(Variant rung, Machine &machine,
                                             const Variables &variables,
                                             const Assignments &assignments) {
  return std::make_unique<Ladder>(rung, machine, variables, assignments);
}

} // namespace dwarfcov
