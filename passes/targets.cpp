#include "passes/targets.h"

#include "passes/aarch64/split_and.h"
#include "passes/amdgpu/pipeline.h"
#include "passes/diagnostics.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"

namespace dwarfcov {
namespace {

/// There is no way to report an error until a pass runs.
class RefusalPass final : public llvm::ModulePass {
public:
  static inline char ID = 0;
  RefusalPass(Variant variant, const char *needed)
      : ModulePass(ID), variant(variant), needed(needed) {}

  bool runOnModule(llvm::Module &module) override {
    fail(module.getContext(), llvm::Twine("variant '") + name_of(variant) + "' is for " + needed +
                                  ", but the target is " + module.getTargetTriple().str());
    return false;
  }

private:
  Variant variant;
  const char *needed;
};

} // namespace

void add_target_passes(const llvm::Triple &triple, llvm::legacy::PassManagerBase &manager,
                       llvm::TargetPassConfig &config, Variant variant, bool tracks) {
  if (variant == Variant::split_and && !triple.isAArch64())
    manager.add(new RefusalPass(variant, "aarch64"));
  else if (variant == Variant::return_pair && !triple.isAMDGCN())
    manager.add(new RefusalPass(variant, "amdgcn"));
  else if (variant == Variant::split_and)
    aarch64::add_split_and(config);
  else if (triple.isAMDGCN())
    amdgpu::add_passes(manager, config, variant == Variant::return_pair, tracks);
}

} // namespace dwarfcov
