// The entry point for -fpass-plugin: where our passes and audits go in the optimizer.
#include "passes/audit/audits.h"
#include "passes/optimizer/assigned_lines.h"

#include "passes/diagnostics.h"
#include "passes/llvm_versions.h"
#include "passes/optimizer/watchers.h"
#include "passes/plugin/chosen_variants.h"
#include "passes/plugin/pipeline.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"

namespace dwarfcov {
namespace {

struct EarlyForkPass : llvm::PassInfoMixin<EarlyForkPass> {
  static bool isRequired() { return true; }

  static llvm::PreservedAnalyses run(llvm::Module &module,
                                     llvm::ModuleAnalysisManager & /*analyses*/) {
    if (llvm::any_of(module,
                     [](const llvm::Function &function) { return can_have_shadows(function); }))
      if (llvm::Error error = fork_early())
        fail(module.getContext(), llvm::toString(std::move(error)));
    return llvm::PreservedAnalyses::all();
  }
};

llvm::cl::opt<bool> strips_debug_info("dwarfcov-strip-debug-info",
                                      llvm::cl::desc("Compile IR as if it had no debug info"));

struct StripPass : llvm::PassInfoMixin<StripPass> {
  static bool isRequired() { return true; }

  static llvm::PreservedAnalyses run(llvm::Module &module,
                                     llvm::ModuleAnalysisManager & /*analyses*/) {
    llvm::StripDebugInfo(module);
    return llvm::PreservedAnalyses::none();
  }
};

void add_optimizer_passes(llvm::PassBuilder &builder) {
  builder.registerPipelineStartEPCallback([](llvm::ModulePassManager &passes, auto /*level*/) {
    if (strips_debug_info)
      passes.addPass(StripPass());
    if (AssignedLinesPass::is_wanted())
      passes.addPass(AssignedLinesPass());
    if (!forked_variants().empty())
      passes.addPass(EarlyForkPass());
  });
  if (llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks()) {
    add_optimizer_audits(*callbacks);
    if (fault_handler().is_wanted())
      add_watchers(*callbacks, fault_handler());
    if (std::unique_ptr<CodeVariant> variant = create_code_variant(*own_variant()))
      variant->change_optimizer(*callbacks);
  }
}

} // namespace
} // namespace dwarfcov

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "dwarfcov", "", dwarfcov::add_optimizer_passes};
}
