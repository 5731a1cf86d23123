// The entry point for -fplugin: the passes that carry out the variants in the compiler's back end.
#include "passes/diagnostics.h"
#include "passes/plugin/fork.h"
#include "passes/plugin/pipeline.h"
#include "passes/plugin/track_variables.h"

#include "passes/plugin/chosen_variants.h"
#include "passes/plugin/selection_hooks.h"
#include "passes/variables/shadows.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/LiveDebugValuesPass.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace dwarfcov {
namespace {

namespace cl = llvm::cl;

using Variant = const BuiltInVariant *;

cl::opt<unsigned> size_limit("dwarfcov-size-limit", cl::init(20'000'000),
                             cl::desc("Leave a function to LLVM if its blocks times its "
                                      "registers and slots are more than this"));
cl::opt<bool> prints_losses("dwarfcov-losses",
                            cl::desc("Print for each function why best lacks locations"));

std::shared_ptr<CompileState> make_state() {
  auto state = std::make_shared<CompileState>(TrackedModule{own_variant()});
  for (const BuiltInVariant &variant : built_in_variants)
    if (variant.tracking != Tracking::stock &&
        (&variant == own_variant() || llvm::is_contained(forked_variants(), &variant)))
      state->tracking_variants.push_back(&variant);
  return state;
}

bool writes_dwarf(const llvm::Module &module) {
  return !module.getCodeViewFlag() || module.getDwarfVersion();
}

/// Runs our trackers, which change nothing, and then LLVM's, whose place it takes.
class TrackPass final : public llvm::MachineFunctionPass {
public:
  static inline char ID = 0;
  explicit TrackPass(std::shared_ptr<CompileState> state = make_state(), char &id = ID)
      : MachineFunctionPass(id), state(std::move(state)) {}

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    if (!std::exchange(has_started, true))
      printer = find_asm_printer(*this);
    const llvm::Function &source = function.getFunction();
    bool is_tracked = false;
    if (!state->tracking_variants.empty() && writes_dwarf(*source.getParent())) {
      Target &target = state->target_of(function);
      target.architecture->run_tracker(function, *this, [&] {
        is_tracked =
            track_variables(function, *state, target, {size_limit, prints_losses, !printer});
      });
    }
    state->histories.erase(&source);
    erase_shadows(function);
    if (is_tracked && !printer)
      return true;

    llvm::MachineFunctionAnalysisManager unused;
    llvm::LiveDebugValuesPass(function.getTarget().Options.ShouldEmitDebugEntryValues())
        .run(function, unused);
    if (is_tracked)
      state->functions[&source].index->start_watching(function);
    return true;
  }

private:
  std::shared_ptr<CompileState> state;
  bool has_started = false;
  llvm::AsmPrinter *printer = nullptr;
};

/// Forks the compiler once for each variant. A module pass runs when all functions are this far.
class ForkPass final : public llvm::ModulePass {
public:
  static inline char ID = 0;
  explicit ForkPass(std::shared_ptr<CompileState> state)
      : ModulePass(ID), state(std::move(state)) {}

  llvm::StringRef getPassName() const override { return "Fork into dwarfcov's variants"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnModule(llvm::Module &module) override {
    if (llvm::Error error = fork_variants())
      fail(module.getContext(), llvm::toString(std::move(error)));
    return false;
  }

  /// Passes are finalized last to first, so the assembly printer has just written the object.
  bool doFinalization(llvm::Module & /*module*/) override {
    if (child)
      child->save_object_and_exit();
    return false;
  }

private:
  llvm::Error fork_variants() {
    for (Variant variant : forked_variants()) {
      llvm::Expected<std::string> path = fork_path(*variant);
      if (!path)
        return path.takeError();
      llvm::Expected<std::optional<ForkedCompiler>> forked = ForkedCompiler::fork_and_wait(*path);
      if (!forked)
        return llvm::createStringError("variant '" + variant->name +
                                       "' failed: " + llvm::toString(forked.takeError()));
      child = std::move(*forked);
      if (child) {
        state->variant = variant;
        // To free what it shares with its parent, the child would have to copy it first.
        state->frees_functions = false;
        keep_printed_functions(*this);
        break;
      }
    }
    return llvm::Error::success();
  }

  std::shared_ptr<CompileState> state;
  std::optional<ForkedCompiler> child;
};

/// Its kind is finalized after all others, when the assembly printer has written the object.
struct FinishPass final : llvm::ImmutablePass {
  static inline char ID = 0;
  FinishPass() : ImmutablePass(ID) {}

  bool doFinalization(llvm::Module & /*module*/) override {
    finish_early_fork();
    return false;
  }
};

/// There is no way to report an error until a pass runs.
struct FailPass final : llvm::ModulePass {
  static inline char ID = 0;
  explicit FailPass(llvm::Error error)
      : ModulePass(ID), message(llvm::toString(std::move(error))) {}

  bool runOnModule(llvm::Module &module) override {
    fail(module.getContext(), message);
    return false;
  }

  std::string message;
};

bool has_corrections(const llvm::TargetMachine &machine) {
  return machine.getOptLevel() != llvm::CodeGenOptLevel::None &&
         can_have_shadows(machine.getTargetTriple());
}

llvm::Error start_compile(const llvm::TargetMachine &machine) {
  const llvm::Triple &triple = machine.getTargetTriple();
  if (!own_variant()->supports(triple))
    return llvm::createStringError("variant '" + own_variant()->name + "' is for " +
                                   own_variant()->architecture() + ", but the target is " +
                                   triple.str());
  if (is_forking() && !machine.Options.MCOptions.SplitDwarfFile.empty())
    return llvm::createStringError("-dwarfcov-fork cannot be used with -gsplit-dwarf");
  return has_corrections(machine) ? fork_early() : llvm::Error::success();
}

void add_passes(llvm::TargetMachine &machine, llvm::legacy::PassManagerBase &manager,
                llvm::TargetPassConfig *config) {
  if (llvm::Error error = start_compile(machine))
    return manager.add(new FailPass(std::move(error)));
  if (is_forking())
    manager.add(new FinishPass);

  std::shared_ptr<CompileState> state = make_state();
  Pipeline pipeline = {.triple = machine.getTargetTriple(),
                       .manager = manager,
                       .config = *config,
                       .state = state,
                       .tracks = !state->tracking_variants.empty(),
                       .repairs = is_best_tracked(),
                       .size_limit = size_limit};

  if (has_corrections(machine) && fault_handler().is_wanted())
    add_ir_corrections(pipeline);
  if (std::unique_ptr<CodeVariant> variant = create_code_variant(*own_variant()))
    variant->add_passes(pipeline);
  if (has_corrections(machine) && pipeline.repairs) {
    add_selection_watch(pipeline);
    add_branch_watches(pipeline);
  }
  if (pipeline.repairs)
    pipeline.save_history_after(llvm::FinalizeISelID, save_late_records);
  std::unique_ptr<Architecture> architecture = Architecture::create(pipeline.triple);
  architecture->add_passes(pipeline);

  // Under LLVM's ID, options such as -start-before=livedebugvalues still find the pass.
  if (pipeline.tracks)
    config->substitutePass(&llvm::LiveDebugValuesID, new TrackPass(state, llvm::LiveDebugValuesID));
  if (!forked_variants().empty()) {
    config->insertPass(&llvm::LiveDebugValuesID, new ForkPass(state));
    if (llvm::Pass *order = architecture->create_function_order_pass())
      config->insertPass(&ForkPass::ID, order);
  }
  if (pipeline.tracks)
    pipeline.connect_to_printer_after(llvm::LiveDebugValuesID);
}

const llvm::RegisterTargetPassConfigCallback hook(add_passes);
// This gives the pass a name for `llc -run-pass=dwarfcov-track`.
const llvm::RegisterPass<TrackPass> track_pass("dwarfcov-track", "Track variable locations");

} // namespace
} // namespace dwarfcov
