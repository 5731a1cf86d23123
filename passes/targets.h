// The passes that belong to one target: those of the code-changing variants, and those that
// AMDGPU needs for tracking and for its report.
#pragma once

#include "passes/variant.h"

namespace llvm {
class TargetPassConfig;
class Triple;
namespace legacy {
class PassManagerBase;
} // namespace legacy
} // namespace llvm

namespace dwarfcov {

/// `tracks` is whether any variant of this compile uses a tracker of ours. The compile fails if
/// `variant` is for another target.
void add_target_passes(const llvm::Triple &triple, llvm::legacy::PassManagerBase &manager,
                       llvm::TargetPassConfig &config, Variant variant, bool tracks);

} // namespace dwarfcov
