// The steps of tracking one function, and the cases in which we leave it to LLVM.
#include "passes/plugin/track_variables.h"

#include "passes/diagnostics.h"
#include "passes/repairs/repairs.h"
#include "passes/trackers/cell_tracker.h"
#include "passes/trackers/losses.h"
#include "passes/trackers/records.h"
#include "passes/trackers/table_writer.h"
#include "passes/trackers/value_tracker.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

bool describes_variables(const llvm::MachineFunction &function) {
  const llvm::DISubprogram *subprogram = function.getFunction().getSubprogram();
  return subprogram && !function.empty() &&
         subprogram->getUnit()->getEmissionKind() == llvm::DICompileUnit::FullDebug;
}

bool has_registers(const llvm::TargetMachine &machine) {
  return machine.usesPhysRegsForValues() && !machine.getTargetTriple().isNVPTX();
}

/// Unoptimized code keeps each variable in one stack slot, which LLVM describes as well as we can.
bool is_optimized(const llvm::MachineFunction &function) {
  return !function.getFunction().hasOptNone() &&
         function.getTarget().getOptLevel() != llvm::CodeGenOptLevel::None;
}

bool has_untrackable_records(const FlowGraph &graph, Target &target) {
  return llvm::any_of(graph.instructions, [&](const llvm::MachineInstr *instruction) {
    return instruction->isDebugValueLike() && is_beyond_trackers(*instruction, target);
  });
}

LocationTable track_best(Machine &machine, Variables &variables, const CodeHistory &history,
                         Assignments assignments, TrackedFunction &result, TrackOptions options) {
  repair_assignments(machine, variables, history, assignments,
                     are_lists_readable(machine.function));
  if (options.prints_losses)
    print_losses(machine, variables, read_assignments(machine, variables, history), assignments);
  auto [tracker, locator] = make_value_tracker(machine, variables, assignments, Purpose::locations);
  tracker->solve();
  result.calls = describe_calls(machine, locator);
  result.has_untrackable_records = has_untrackable_records(machine.graph, machine.target);
  return write_table(*tracker, assignments);
}

} // namespace

bool track_variables(llvm::MachineFunction &function, CompileState &state, Target &target,
                     TrackOptions options) {
  const llvm::Function &source = function.getFunction();
  if (!describes_variables(function) || !has_registers(function.getTarget()))
    return false;
  if (!state.tail_calls)
    state.tail_calls = find_tail_calls_within(*source.getParent());
  TrackedFunction &result = state.functions[&source];
  result.target = &target;
  result.allows_entry_values = !state.tail_calls->is_on_cycle(&source);

  std::vector<const BuiltInVariant *> variants = state.tracking_variants;
  std::erase_if(variants, [&](const BuiltInVariant *variant) {
    return variant->tracking == Tracking::best && !is_optimized(function);
  });
  if (variants.empty())
    return false;

  FlowGraph graph(function);
  Cells cells(function, target, result.allows_entry_values);
  if (uint64_t(graph.nodes.size()) * cells.size() > options.size_limit) {
    note("'" + function.getName() + "' has " + llvm::Twine(graph.nodes.size() - 1) +
         " blocks and " + llvm::Twine(cells.size()) +
         " registers and slots, whose product is past -dwarfcov-size-limit=" +
         llvm::Twine(options.size_limit) + "; it keeps LLVM's locations");
    return false;
  }

  Machine machine(function, graph, cells, target);
  Variables variables(function, graph);
  const CodeHistory &history = state.histories[&source];
  Assignments assignments = read_assignments(machine, variables, history);
  // `best` adds variables and values, so it comes last, as it does in the table of variants.
  for (const BuiltInVariant *variant : variants) {
    if (variant->tracking == Tracking::best) {
      result.tables[variant] =
          track_best(machine, variables, history, std::exchange(assignments, {}), result, options);
      continue;
    }
    std::unique_ptr<Tracker> tracker =
        make_cell_tracker(variant->tracking, machine, variables, assignments);
    tracker->solve();
    result.tables[variant] = write_table(*tracker, assignments);
  }

  if (options.shows_in_machine_ir)
    show_in_machine_ir(result.tables.begin()->second, machine);
  else
    result.index = std::make_unique<StepIndex>(graph);
  return true;
}

} // namespace dwarfcov
