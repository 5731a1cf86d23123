#include "passes/amdgpu/pipeline.h"

#include "passes/amdgpu/divergence.h"
#include "passes/amdgpu/notebook.h"
#include "passes/amdgpu/records.h"
#include "passes/amdgpu/report.h"
#include "passes/amdgpu/return_pair.h"
#include "passes/machine/target.h"

#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/VirtRegMap.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"

#include <map>

namespace dwarfcov::amdgpu {
namespace {

llvm::cl::opt<bool> wants_report(
    "dwarfcov-amdgpu-report",
    llvm::cl::desc("Describe each function's registers and return address in .dwarfcov.amdgpu"));

struct Notes {
  std::vector<ScalarAssignment> assignments;
  bool is_allocated = false;
  std::optional<Notebook> notebook;
  std::vector<Region> regions;
};

/// What the passes share. The pass manager makes them, so they have to look it up.
struct Shared final : llvm::ImmutablePass {
  static inline char ID = 0;
  Shared() : ImmutablePass(ID) {}

  std::map<const llvm::Function *, Notes> notes;
  std::map<const llvm::TargetSubtargetInfo *, Target> targets;
};

/// One run of one of our passes.
struct Run {
  llvm::MachineFunction &function;
  llvm::Pass &pass;
  Shared &shared;

  Notes &notes() const { return shared.notes[&function.getFunction()]; }
  Target &target() const {
    const llvm::TargetSubtargetInfo &subtarget = function.getSubtarget();
    return shared.targets.try_emplace(&subtarget, subtarget).first->second;
  }
  /// Asking for an analysis would change the pipeline, so we only use those that are there.
  template <class Analysis> Analysis *find() const {
    return function.getFunction().getSubprogram() ? pass.getAnalysisIfAvailable<Analysis>()
                                                  : nullptr;
  }
};

template <void (*Body)(const Run &)> struct Hook final : llvm::MachineFunctionPass {
  static inline char ID = 0;
  Hook() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.addRequired<Shared>();
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    Body({function, *this, getAnalysis<Shared>()});
    return true;
  }
};

void list_scalars(const Run &run) {
  if (auto *indexes = run.find<llvm::SlotIndexesWrapperPass>())
    run.notes().assignments = list_scalar_assignments(run.function, indexes->getSI());
}

void locate_scalars(const Run &run) {
  auto *round = run.find<llvm::VirtRegMapWrapperLegacy>();
  auto *intervals = run.find<llvm::LiveIntervalsWrapperPass>();
  if (round && intervals && !std::exchange(run.notes().is_allocated, true))
    find_parts(run.notes().assignments, round->getVRM(), intervals->getLIS());
}

void pin_scalars(const Run &run) {
  if (auto *indexes = run.find<llvm::SlotIndexesWrapperPass>())
    run.notes().notebook.emplace(run.function, std::move(run.notes().assignments),
                                 indexes->getSI());
}

void check_writers(const Run &run) {
  if (std::optional<Notebook> &notebook = run.notes().notebook)
    notebook->check_writers();
}

void note_writers(const Run &run) {
  if (std::optional<Notebook> &notebook = run.notes().notebook)
    notebook->note_writers();
}

void note_divergence(const Run &run) { run.notes().regions = find_divergent_regions(run.function); }
void return_pair(const Run &run) { return_through_free_pairs(run.function, run.target()); }
void prove_returns(const Run &run) { prove_moved_returns(run.function, run.target()); }

/// The assembly printer is a later pass of the same manager, unless `llc` stops before it.
void report(const Run &run) {
  auto &manager = static_cast<llvm::FPPassManager &>(run.pass.getResolver()->getPMDataManager());
  for (unsigned index : llvm::seq(manager.getNumContainedPasses()))
    if (auto *printer = dynamic_cast<llvm::AsmPrinter *>(manager.getContainedPass(index)))
      write_report(run.function, run.target(), *printer);
}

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

template <void (*Body)(const Run &)> using Register = llvm::RegisterPass<Hook<Body>>;
const llvm::RegisterPass<Shared> shared_state("dwarfcov-amdgpu", "dwarfcov's notes", false, true);
const Register<list_scalars> listing("dwarfcov-list-scalars", "List scalar assignments");
const Register<locate_scalars> locating("dwarfcov-locate-scalars", "Locate scalar assignments");
const Register<pin_scalars> pinning("dwarfcov-pin-scalars", "Pin scalar assignments");
const Register<check_writers> checking("dwarfcov-check-writers", "Check scalar assignments");
const Register<note_writers> noting("dwarfcov-note-writers", "Note what records refer to");
const Register<note_divergence> diverging("dwarfcov-note-divergence", "Note divergent regions");
const Register<return_pair> moving("dwarfcov-return-pair", "Return through a free scalar pair");
const Register<prove_returns> proving("dwarfcov-prove-returns", "Prove where each return jumps");
const Register<report> reporting("dwarfcov-describe-amdgpu", "Report registers and returns");

} // namespace

void add_passes(llvm::legacy::PassManagerBase &manager, llvm::TargetPassConfig &config,
                bool is_return_pair, bool tracks) {
  auto insert_after = [&](llvm::StringRef anchor, const llvm::PassInfo &pass) {
    config.insertPass(llvm::Pass::lookupPassInfo(anchor)->getTypeInfo(), pass.getTypeInfo());
  };
  llvm::StringRef last_to_add_code = "amdgpu-preload-kern-arg-prolog";
  if (is_return_pair || tracks || wants_report)
    manager.add(new Shared);
  if (tracks) {
    insert_after("amdgpu-pre-ra-long-branch-reg", listing); // The last before allocation.
    insert_after("greedy", locating);
    insert_after("amdgpu-mark-last-scratch-load", pinning); // The first after it.
    insert_after("machine-cp", checking);
    insert_after("si-post-ra-bundler", noting);
    insert_after("si-late-branch-lowering", diverging);
  }
  if (is_return_pair) {
    insert_after("postrapseudos", moving);
    insert_after(last_to_add_code, proving);
  }
  if (wants_report)
    insert_after(last_to_add_code, reporting);
}

llvm::Pass *create_function_order_pass() { return new FunctionOrderPass; }

void track_with_notes(llvm::Pass &pass, llvm::MachineFunction &function,
                      llvm::function_ref<void()> track) {
  if (auto *shared = pass.getAnalysisIfAvailable<Shared>()) {
    Notes &notes = shared->notes[&function.getFunction()];
    if (notes.notebook)
      notes.notebook->write_records();
    end_locations_where_threads_meet(notes.regions);
    shared->notes.erase(&function.getFunction());
  }
  prepare_records_for_tracker(function);
  track();
  finish_tracked_records(function);
}

} // namespace dwarfcov::amdgpu
