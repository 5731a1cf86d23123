// The entry point for -fplugin: the passes that carry out the variants in the compiler's back end.
#include "passes/diagnostics.h"
#include "passes/plugin/fork.h"
#include "passes/plugin/pipeline.h"
#include "passes/plugin/track_variables.h"

#include "passes/audit/audits.h"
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

cl::opt<std::string> fork_directory("dwarfcov-fork-dir", cl::value_desc("DIR"),
                                    cl::desc("Where -dwarfcov-fork writes VARIANT.o"));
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
      const llvm::TargetSubtargetInfo &subtarget = function.getSubtarget();
      Target &target = state->targets.try_emplace(&subtarget, subtarget).first->second;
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
  ForkPass(std::shared_ptr<CompileState> state, bool splits_dwarf)
      : ModulePass(ID), state(std::move(state)), splits_dwarf(splits_dwarf) {}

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
    if (fork_directory.empty())
      return llvm::createStringError("-dwarfcov-fork needs -dwarfcov-fork-dir=DIR");
    if (splits_dwarf)
      return llvm::createStringError("-dwarfcov-fork cannot be used with -gsplit-dwarf");
    for (Variant variant : forked_variants()) {
      llvm::Expected<std::optional<ForkedCompiler>> forked =
          ForkedCompiler::fork_and_wait(fork_directory + "/" + variant->name.str() + ".o");
      if (!forked)
        return llvm::createStringError("variant '" + variant->name +
                                       "' failed: " + llvm::toString(forked.takeError()));
      child = std::move(*forked);
      if (child) {
        state->variant = variant;
        break;
      }
    }
    return llvm::Error::success();
  }

  std::shared_ptr<CompileState> state;
  bool splits_dwarf;
  std::optional<ForkedCompiler> child;
};

/// Fails a compile whose variant is for another architecture. There is no way to report an error
/// until a pass runs.
struct WrongTargetPass final : llvm::ModulePass {
  static inline char ID = 0;
  WrongTargetPass() : ModulePass(ID) {}

  bool runOnModule(llvm::Module &module) override {
    fail(module.getContext(), "variant '" + own_variant()->name + "' is for " +
                                  own_variant()->architecture() + ", but the target is " +
                                  module.getTargetTriple().str());
    return false;
  }
};

void add_passes(llvm::TargetMachine &machine, llvm::legacy::PassManagerBase &manager,
                llvm::TargetPassConfig *config) {
  if (!own_variant()->supports(machine.getTargetTriple()))
    return manager.add(new WrongTargetPass);
  std::shared_ptr<CompileState> state = make_state();
  Pipeline pipeline = {.triple = machine.getTargetTriple(),
                       .manager = manager,
                       .config = *config,
                       .state = state,
                       .tracks = !state->tracking_variants.empty(),
                       .repairs = is_best_tracked()};

  bool is_optimized = machine.getOptLevel() != llvm::CodeGenOptLevel::None;
  if (is_optimized && (pipeline.repairs || is_explain_wanted()))
    add_ir_corrections(pipeline);
  for (const CodeVariants::entry &entry : CodeVariants::entries())
    if (entry.getName() == own_variant()->name)
      entry.instantiate()->add_passes(pipeline);
  if (is_optimized && pipeline.repairs)
    add_selection_watch(pipeline);
  if (pipeline.repairs)
    pipeline.save_history_after(llvm::FinalizeISelID, save_late_records);
  std::unique_ptr<Architecture> architecture = Architecture::create(pipeline.triple);
  architecture->add_passes(pipeline);

  // Under LLVM's ID, options such as -start-before=livedebugvalues still find the pass.
  if (pipeline.tracks)
    config->substitutePass(&llvm::LiveDebugValuesID, new TrackPass(state, llvm::LiveDebugValuesID));
  else if (is_explain_wanted())
    pipeline.run_after_selection(erase_shadows);
  if (!forked_variants().empty()) {
    bool splits_dwarf = !machine.Options.MCOptions.SplitDwarfFile.empty();
    config->insertPass(&llvm::LiveDebugValuesID, new ForkPass(state, splits_dwarf));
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
