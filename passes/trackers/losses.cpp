#include "passes/trackers/losses.h"

#include "passes/trackers/best.h"

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov {
namespace {

/// Knows only that a variable is assigned.
class Ceiling final : public Tracker {
public:
  using Tracker::Tracker;

  std::optional<Location> locate(const Request & /*request*/, const Cursor & /*cursor*/) override {
    return std::nullopt;
  }

private:
  State state_of(const Assignment & /*assignment*/) override { return 0; }
  State join(NodeId /*node*/, llvm::ArrayRef<Arrival> /*arrivals*/, State /*before*/) override {
    return 0;
  }
  State leave(NodeId /*node*/, State state) override { return state; }
};

} // namespace

void print_losses(Machine &machine, const Variables &variables, const Assignments &given,
                  const Assignments &repaired) {
  Ceiling ceiling(machine, variables, given);
  Ceiling sound(machine, variables, repaired);
  std::unique_ptr<Tracker> best = make_best_tracker(machine, variables, repaired, DeadValues::keep);
  const std::array<Tracker *, 3> trackers = {&ceiling, &sound, best.get()};
  for (Tracker *tracker : trackers)
    tracker->solve();

  enum Fate : uint8_t { shown, withdrawn, at_join, overwritten };
  std::array<uint64_t, 4> counts = {};
  Cursor cursor(machine);
  auto fate_of = [&](Variable variable, Step step) {
    if (!sound.knows(variable))
      return withdrawn;
    if (!best->knows(variable))
      return at_join;
    return best->locate({variable, step, {}, nullptr}, cursor) ? shown : overwritten;
  };
  for (NodeId node : machine.graph.order) {
    cursor.enter(node);
    for (Tracker *tracker : trackers)
      tracker->enter(node);
    for (Step step : machine.graph.nodes[node].steps()) {
      llvm::SmallVector<Variable> touched;
      for (Tracker *tracker : trackers)
        tracker->assign_before(step, touched);
      if (!machine.graph.instructions[step]->isMetaInstruction())
        for (Variable variable : ceiling.candidates())
          if (ceiling.knows(variable) && variables.scope_of(variable).meets(step, step + 1))
            ++counts[fate_of(variable, step)];
      cursor.pass(step);
    }
  }
  llvm::errs() << "dwarfcov-losses " << machine.function.getName() << ": shown " << counts[shown]
               << ", withdrawn " << counts[withdrawn] << ", at a join " << counts[at_join]
               << ", overwritten " << counts[overwritten] << "\n";
}

} // namespace dwarfcov
