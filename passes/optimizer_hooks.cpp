// The way in for -fpass-plugin, which reaches the IR before it is optimized.
#include "passes/assigned_lines.h"
#include "passes/audit/audits.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "dwarfcov", "", [](llvm::PassBuilder &builder) {
            dwarfcov::add_assigned_lines_pass(builder);
            if (auto *callbacks = builder.getPassInstrumentationCallbacks())
              dwarfcov::add_optimizer_audits(*callbacks);
          }};
}
