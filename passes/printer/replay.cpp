// Walks the final code, and keeps the table's state in step with it.
#include "passes/printer/replay.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

class Replay {
public:
  Replay(const LocationTable &table, const StepIndex &index, const FinalCode &code)
      : table(table), index(index), code(code), states(table.variables.size()),
        has_survived(index.size()) {
    for (const MachineInstr *instruction : code.instructions)
      if (Step step = index.step_of(instruction); step != none)
        has_survived.set(step);
  }

  std::vector<TrackedRange> run() && {
    const MachineInstr *previous = nullptr;
    Step last_step = none;
    for (auto [position, instruction] : llvm::enumerate(code.instructions)) {
      if (!instruction || (previous && previous->getParent() != instruction->getParent())) {
        previous = nullptr;
        last_step = none;
        is_in_new_run = false;
      }
      Step step = index.step_of(instruction);
      if (!instruction) {
        clear();
        flush(tick_before(position));
      } else if (step != none && step != last_step) {
        pass_known(*instruction, position, last_step = step);
      } else {
        pass_new(*instruction, position, previous, last_step, step != none);
      }
      previous = instruction;
    }
    return std::move(ranges);
  }

private:
  struct State {
    /// What the table says, and what the range that is open says since its first tick.
    unsigned current = none;
    unsigned shown = none;
    Tick since = 0;
    bool is_suspended = false;
  };

  void pass_known(const MachineInstr &instruction, size_t position, Step step) {
    is_in_new_run = false;
    seek(moment_before(step));
    flush(tick_before(position));
    if (instruction.isCall()) {
      seek(moment_in_call(step));
      flush(tick_in_call(position));
    }
  }

  /// A member of a bundle that was taken apart counts as new, unless it is the first.
  void pass_new(const MachineInstr &instruction, size_t position, const MachineInstr *previous,
                Step last_step, bool shares_step) {
    Step first = none;
    if (!std::exchange(is_in_new_run, true)) {
      first = shares_step ? none : first_replaced_step(instruction, position, last_step);
      if (first != none) {
        seek(moment_before(first));
      } else if (previous) {
        suspend_changes(last_step, last_step + 1);
        suspend_readers_of(*previous);
      } else {
        clear();
      }
    }
    flush(tick_before(position));
    if (first != none)
      suspend_changes(first, first);
    suspend_readers_of(instruction);
    if (instruction.isCall())
      flush(tick_in_call(position));
  }

  /// The step at whose place a run of new instructions begins, or `none`.
  Step first_replaced_step(const MachineInstr &instruction, size_t position, Step last_step) const {
    if (last_step != none)
      return index.first_with_code(last_step + 1, index.block_of(last_step).end);
    if (StepIndex::Block block = index.steps_of(*instruction.getParent()); block.begin < block.end)
      return index.first_with_code(block.begin, block.end);
    // The block was split off another, and its first known instruction tells where.
    for (const MachineInstr *later : llvm::drop_begin(code.instructions, position)) {
      if (!later || later->getParent() != instruction.getParent())
        break;
      if (Step step = index.step_of(later); step != none)
        return index.first_with_code(
            std::max<int>(has_survived.find_prev(step) + 1, index.block_of(step).begin), step + 1);
    }
    return none;
  }

  /// Suspends the variables that move after `step`, up to the first surviving step from `from` on.
  void suspend_changes(Step step, Step from) {
    Step end = index.block_of(step).end;
    Step next = has_survived.find_first_in(from, end);
    Moment last = next == none ? moment_in_call(end - 1) : moment_before(next);
    for (Moment moment = moment_in_call(step); moment <= last; ++moment)
      for (LocationTable::Change change : table.changes_at(moment))
        suspend(change.variable);
  }

  void suspend_readers_of(const MachineInstr &head) {
    const llvm::TargetRegisterInfo *registers = code.function.getSubtarget().getRegisterInfo();
    llvm::MCRegister stack_pointer =
        code.function.getSubtarget().getTargetLowering()->getStackPointerRegisterToSaveRestore();
    auto is_written = [&](llvm::MCRegister reg) {
      return !(head.isCall() && reg == stack_pointer) && head.modifiesRegister(reg, registers);
    };
    for (Variable variable : live)
      if (unsigned location = states[variable].current; location != none)
        if (table.locations[location].is_entry_value
                ? reads_other_register(location)
                : llvm::any_of(table.locations[location].registers, is_written))
          suspend(variable);
  }

  /// An entry value names any other register in its expression.
  bool reads_other_register(unsigned location) const {
    return llvm::any_of(operators(table.locations[location].ops),
                        [](Operator op) { return op.getOp() == llvm::dwarf::DW_OP_bregx; });
  }

  void suspend(Variable variable) {
    if (!std::exchange(states[variable].is_suspended, true)) {
      suspended.push_back(variable);
      changed.push_back(variable);
    }
  }

  void clear() {
    for (Variable variable : live)
      states[variable].current = none;
    llvm::append_range(changed, live);
    live.clear();
    applied = none;
  }

  void seek(Moment moment) {
    for (Variable variable : suspended)
      states[variable].is_suspended = false;
    llvm::append_range(changed, suspended);
    suspended.clear();

    Moment next = moment_before(index.block_of(moment / 2).begin);
    if (applied == none || applied < next || applied > moment)
      clear();
    else
      next = applied + 1;
    for (; next <= moment; ++next) {
      for (auto [variable, location] : table.changes_at(next)) {
        if (std::exchange(states[variable].current, location) == none)
          live.push_back(variable);
        changed.push_back(variable);
      }
    }
    applied = moment;
  }

  void flush(Tick tick) {
    for (Variable variable : changed) {
      State &state = states[variable];
      unsigned wanted = state.is_suspended ? none : state.current;
      if (wanted == state.shown)
        continue;
      if (state.shown != none)
        ranges.push_back({state.since, tick, variable, state.shown});
      state.shown = wanted;
      state.since = tick;
    }
    changed.clear();
  }

  const LocationTable &table;
  const StepIndex &index;
  const FinalCode &code;
  std::vector<State> states;
  llvm::BitVector has_survived;
  std::vector<TrackedRange> ranges;

  /// The last moment whose changes are in `states`.
  Moment applied = none;
  /// These list all variables that have a location, are suspended, or may need a new range.
  std::vector<Variable> live, suspended, changed;
  bool is_in_new_run = false;
};

} // namespace

std::vector<TrackedRange> replay(const LocationTable &table, const StepIndex &index,
                                 const FinalCode &code) {
  return Replay(table, index, code).run();
}

} // namespace dwarfcov
