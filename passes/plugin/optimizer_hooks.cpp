// The entry point for -fpass-plugin: where our passes and audits go in the optimizer.
#include "passes/audit/audits.h"
#include "passes/optimizer/assigned_lines.h"

#include "passes/optimizer/watchers.h"
#include "passes/plugin/chosen_variants.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

namespace dwarfcov {
namespace {

void add_optimizer_passes(llvm::PassBuilder &builder) {
  builder.registerPipelineStartEPCallback([](llvm::ModulePassManager &passes, auto /*level*/) {
    if (AssignedLinesPass::is_wanted())
      passes.addPass(AssignedLinesPass());
  });
  if (llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks()) {
    add_optimizer_audits(*callbacks);
    if (is_best_tracked() || is_explain_wanted())
      add_watchers(*callbacks, note_fault);
  }
}

} // namespace
} // namespace dwarfcov

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "dwarfcov", "", dwarfcov::add_optimizer_passes};
}
