// Runs the tracker of `best` beside two ideal ones, and compares them at each instruction.
#include "passes/trackers/losses.h"

#include "passes/trackers/value_tracker.h"

namespace dwarfcov {
namespace {

/// An ideal tracker, which knows only whether a variable is assigned.
class UpperBoundTracker final : public Tracker {
public:
  using Tracker::Tracker;

  std::optional<Location> locate(const Request & /*request*/, const Cursor & /*cursor*/) override {
    return std::nullopt;
  }

private:
  State state_of(const Assignment & /*assignment*/) override { return 0; }
  State join(NodeId /*node*/, llvm::ArrayRef<IncomingState> /*arrivals*/,
             State /*before*/) override {
    return 0;
  }
  State leave(NodeId /*node*/, State state) override { return state; }
};

} // namespace

void print_losses(Machine &machine, const Variables &variables, const Assignments &given,
                  const Assignments &repaired) {
  UpperBoundTracker ceiling(machine, variables, given);
  UpperBoundTracker sound(machine, variables, repaired);
  std::unique_ptr<Tracker> best =
      make_value_tracker(machine, variables, repaired, Purpose::losses).tracker;
  const std::array<Tracker *, 3> trackers = {&ceiling, &sound, best.get()};
  for (Tracker *tracker : trackers)
    tracker->solve();

  enum Outcome : uint8_t { shown, withdrawn, at_join, overwritten };
  std::array<uint64_t, 4> counts = {};
  Cursor cursor(machine);
  auto outcome_of = [&](Variable variable, Step step) {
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
            ++counts[outcome_of(variable, step)];
      cursor.advance(step);
    }
  }
  llvm::errs() << "dwarfcov-losses " << machine.function.getName() << ": shown " << counts[shown]
               << ", withdrawn " << counts[withdrawn] << ", at a join " << counts[at_join]
               << ", overwritten " << counts[overwritten] << "\n";
}

} // namespace dwarfcov
