// The steps of tracking one function, and the cases in which we leave it to LLVM.
#include "passes/plugin/track_variables.h"

#include "passes/diagnostics.h"
#include "passes/repairs/repairs.h"
#include "passes/trackers/cell_tracker.h"
#include "passes/trackers/losses.h"
#include "passes/trackers/record_writer.h"
#include "passes/trackers/value_tracker.h"

#include "llvm/CodeGen/LiveDebugValuesPass.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

void track_as_stock(llvm::MachineFunction &function) {
  llvm::MachineFunctionAnalysisManager unused;
  llvm::LiveDebugValuesPass(function.getTarget().Options.ShouldEmitDebugEntryValues())
      .run(function, unused);
}

bool describes_variables(const llvm::MachineFunction &function) {
  const llvm::DISubprogram *subprogram = function.getFunction().getSubprogram();
  return subprogram && !function.empty() &&
         subprogram->getUnit()->getEmissionKind() == llvm::DICompileUnit::FullDebug;
}

} // namespace

void track_variables(llvm::MachineFunction &function, CompileState &state, Target &target,
                     TrackOptions options) {
  const BuiltInVariant &variant = *state.variant;
  if (variant.tracking == Tracking::stock || !describes_variables(function))
    return track_as_stock(function);

  if (!function.getTarget().usesPhysRegsForValues() ||
      function.getTarget().getTargetTriple().isNVPTX()) {
    const llvm::Function &own = function.getFunction();
    if (&own == &*own.getParent()->getFunctionDefs().begin())
      warn(own.getContext(), "this target has no registers to track, so '" + variant.name +
                                 "' has the locations of 'stock'");
    return track_as_stock(function);
  }

  FlowGraph graph(function);
  Cells cells(function, target);
  if (uint64_t(graph.nodes.size()) * cells.size() > options.size_limit) {
    warn(function.getFunction().getContext(),
         "'" + function.getName() + "' has " + llvm::Twine(graph.nodes.size() - 1) +
             " blocks and " + llvm::Twine(cells.size()) +
             " registers and slots, whose product is past -dwarfcov-size-limit=" +
             llvm::Twine(options.size_limit) + "; it gets the locations of 'stock', not '" +
             variant.name + "'");
    return track_as_stock(function);
  }

  Machine machine(function, graph, cells, target);
  Variables variables(function, graph);
  const CodeHistory &history = state.histories[&function.getFunction()];
  Assignments assignments = read_assignments(machine, variables, history);
  if (variant.tracking == Tracking::best) {
    repair_assignments(machine, variables, history, assignments);
    if (options.prints_losses)
      print_losses(machine, variables, read_assignments(machine, variables, history), assignments);
    repair_call_sites(machine, state.kept_arguments);
  }
  std::unique_ptr<Tracker> tracker =
      variant.tracking == Tracking::best
          ? make_value_tracker(machine, variables, assignments, DeadValues::drop)
          : make_cell_tracker(variant.tracking, machine, variables, assignments);
  tracker->solve();
  write_records(*tracker, assignments);
}

} // namespace dwarfcov
