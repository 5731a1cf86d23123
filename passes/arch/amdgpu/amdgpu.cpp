// AMDGPU's entry: the passes that carry debug records through its back end, and where they go.
#include "passes/arch/amdgpu/detached_records.h"
#include "passes/arch/amdgpu/divergence.h"
#include "passes/arch/amdgpu/records.h"
#include "passes/arch/amdgpu/report.h"
#include "passes/plugin/pipeline.h"

#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/Module.h"

namespace dwarfcov::amdgpu {
namespace {

struct FunctionState {
  std::vector<ScalarAssignment> assignments;
  bool is_allocated = false;
  std::optional<DetachedRecords> detached;
  std::vector<DivergentRegion> regions;
};

/// The state that the passes share. The pass manager makes them, so they have to look it up.
struct SharedState final : llvm::ImmutablePass {
  static inline char ID = 0;
  SharedState() : ImmutablePass(ID) {}

  std::map<const llvm::Function *, FunctionState> states;
};

FunctionState &state_of(const llvm::MachineFunction &function, llvm::Pass &pass) {
  return pass.getAnalysis<SharedState>().states[&function.getFunction()];
}

/// Asking for an analysis would change the pipeline, so we only use those that are there.
template <class Analysis> Analysis *find(const llvm::MachineFunction &function, llvm::Pass &pass) {
  return function.getFunction().getSubprogram() ? pass.getAnalysisIfAvailable<Analysis>() : nullptr;
}

void list_scalars(llvm::MachineFunction &function, llvm::Pass &pass) {
  if (auto *indexes = find<llvm::SlotIndexesWrapperPass>(function, pass))
    state_of(function, pass).assignments = list_scalar_assignments(function, indexes->getSI());
}

void locate_scalars(llvm::MachineFunction &function, llvm::Pass &pass) {
  auto *round = find<llvm::VirtRegMapWrapperLegacy>(function, pass);
  auto *intervals = find<llvm::LiveIntervalsWrapperPass>(function, pass);
  FunctionState &state = state_of(function, pass);
  if (round && intervals && !std::exchange(state.is_allocated, true))
    find_parts(state.assignments, round->getVRM(), intervals->getLIS());
}

void anchor_scalars(llvm::MachineFunction &function, llvm::Pass &pass) {
  FunctionState &state = state_of(function, pass);
  if (auto *indexes = find<llvm::SlotIndexesWrapperPass>(function, pass))
    state.detached.emplace(function, std::move(state.assignments), indexes->getSI());
}

void check_writers(llvm::MachineFunction &function, llvm::Pass &pass) {
  if (std::optional<DetachedRecords> &detached = state_of(function, pass).detached)
    detached->check_writers();
}

void save_writers(llvm::MachineFunction &function, llvm::Pass &pass) {
  if (std::optional<DetachedRecords> &detached = state_of(function, pass).detached)
    detached->save_writers();
}

void save_divergence(llvm::MachineFunction &function, llvm::Pass &pass) {
  state_of(function, pass).regions = find_divergent_regions(function);
}

/// AMDGPU prints callees before their callers, but after a module pass LLVM goes by the module's
/// order. With this pass after the module pass, the object comes out as it would have.
struct FunctionOrderPass final : llvm::CallGraphSCCPass {
  static inline char ID = 0;
  FunctionOrderPass() : CallGraphSCCPass(ID) {}

  llvm::StringRef getPassName() const override { return "Keep the order of functions"; }
  bool runOnSCC(llvm::CallGraphSCC & /*functions*/) override { return false; }

  /// Code generation has changed the calls, so we replace the graph by a list in the old order.
  using CallGraphSCCPass::doInitialization;
  bool doInitialization(llvm::CallGraph &graph) override {
    auto &machine_code = getAnalysisIfAvailable<llvm::MachineModuleInfoWrapperPass>()->getMMI();
    std::map<unsigned, llvm::CallGraphNode *> by_number;
    for (llvm::Function &function : graph.getModule())
      if (llvm::MachineFunction *code = machine_code.getMachineFunction(function))
        by_number[code->getFunctionNumber()] = graph.getOrInsertFunction(&function);
    graph.getExternalCallingNode()->removeAllCalledFunctions();
    for (auto [number, node] : by_number) {
      node->removeAllCalledFunctions();
      graph.getExternalCallingNode()->addCalledFunction(nullptr, node);
    }
    return false;
  }
};

template <auto Run> using Register = llvm::RegisterPass<SimplePass<Run, SharedState>>;
const llvm::RegisterPass<SharedState> shared_state("dwarfcov-amdgpu", "dwarfcov's notes", false,
                                                   true);
const Register<list_scalars> listing("dwarfcov-list-scalars", "List scalar assignments");
const Register<locate_scalars> locating("dwarfcov-locate-scalars", "Locate scalar assignments");
const Register<anchor_scalars> anchoring("dwarfcov-pin-scalars", "Pin scalar assignments");
const Register<check_writers> checking("dwarfcov-check-writers", "Check scalar assignments");
const Register<save_writers> saving("dwarfcov-note-writers", "Note what records refer to");
const Register<save_divergence> diverging("dwarfcov-note-divergence", "Note divergent regions");

struct Amdgpu final : Architecture {
  Amdgpu() { lanes = {.parts_of = parts_of, .moves_of = moves_of, .bits = register_bits}; }

  void add_passes(Pipeline &pipeline) const override {
    add_report_pass(pipeline);
    if (!pipeline.tracks)
      return;
    pipeline.manager.add(new SharedState);
    // The first of these anchors is the last pass before allocation, and the third follows it.
    pipeline.insert_after("amdgpu-pre-ra-long-branch-reg", listing.getTypeInfo());
    pipeline.insert_after("greedy", locating.getTypeInfo());
    pipeline.insert_after("amdgpu-mark-last-scratch-load", anchoring.getTypeInfo());
    pipeline.insert_after("machine-cp", checking.getTypeInfo());
    pipeline.insert_after("si-post-ra-bundler", saving.getTypeInfo());
    pipeline.insert_after("si-late-branch-lowering", diverging.getTypeInfo());
  }

  llvm::Pass *create_function_order_pass() const override { return new FunctionOrderPass; }

  void run_tracker(llvm::MachineFunction &function, llvm::Pass &running,
                   llvm::function_ref<void()> track) const override {
    SavedRecords saved(function);
    if (auto *shared = running.getAnalysisIfAvailable<SharedState>()) {
      FunctionState &state = shared->states[&function.getFunction()];
      if (state.detached)
        state.detached->write_records();
      end_locations_at_reconvergence(state.regions);
      shared->states.erase(&function.getFunction());
    }
    prepare_records_for_tracker(function);
    track();
    if (find_asm_printer(running))
      saved.restore();
  }

  void finish_record(llvm::MachineInstr &record) const override { finish_tracked_record(record); }
};

const Architectures::Add<Amdgpu> registration("amdgcn", "AMDGPU");

} // namespace
} // namespace dwarfcov::amdgpu
