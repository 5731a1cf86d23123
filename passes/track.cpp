#include "passes/track.h"

#include "passes/diagnostics.h"
#include "passes/repairs/repairs.h"
#include "passes/trackers/best.h"
#include "passes/trackers/ladder.h"
#include "passes/trackers/losses.h"
#include "passes/trackers/record_writer.h"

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

void track_variables(llvm::MachineFunction &function, Variant variant, Target &target,
                     const Notes &notes, TrackOptions options, KeptArguments &kept) {
  if (variant == Variant::stock || !describes_variables(function))
    return track_as_stock(function);

  if (!function.getTarget().usesPhysRegsForValues() ||
      function.getTarget().getTargetTriple().isNVPTX()) {
    const llvm::Function &own = function.getFunction();
    if (&own == &*own.getParent()->getFunctionDefs().begin())
      warn(own.getContext(), "this target has no registers to track, so '" +
                                 llvm::Twine(name_of(variant)) + "' has the locations of 'stock'");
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
             name_of(variant) + "'");
    return track_as_stock(function);
  }

  Machine machine(function, graph, cells, target);
  Variables variables(function, graph);
  Assignments assignments = read_assignments(machine, variables, notes);
  if (variant == Variant::best) {
    repair_assignments(machine, variables, notes, assignments);
    if (options.prints_losses)
      print_losses(machine, variables, read_assignments(machine, variables, notes), assignments);
    repair_call_sites(machine, kept);
  }
  std::unique_ptr<Tracker> tracker =
      variant == Variant::best
          ? make_best_tracker(machine, variables, assignments, DeadValues::drop)
          : make_ladder_tracker(variant, machine, variables, assignments);
  tracker->solve();
  write_records(*tracker, assignments);
}

} // namespace dwarfcov
