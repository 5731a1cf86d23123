// Where our AMDGPU passes go in the back end.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

namespace llvm {
class MachineFunction;
class Pass;
class TargetPassConfig;
namespace legacy {
class PassManagerBase;
} // namespace legacy
} // namespace llvm

namespace dwarfcov::amdgpu {

/// If the compile `tracks` variables with a tracker of ours, some of the passes take notes for it.
void add_passes(llvm::legacy::PassManagerBase &manager, llvm::TargetPassConfig &config,
                bool is_return_pair, bool tracks);

/// AMDGPU prints callees before their callers, but after a module pass LLVM goes by the module's
/// order. Add this pass after one, and the object comes out as it would have.
llvm::Pass *create_function_order_pass();

/// Has `track` run on the records that the notes add up to. `pass` is the one that is running.
void track_with_notes(llvm::Pass &pass, llvm::MachineFunction &function,
                      llvm::function_ref<void()> track);

} // namespace dwarfcov::amdgpu
