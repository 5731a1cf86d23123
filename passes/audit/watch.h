// Looks at each function after each pass of a compile, from the front end's IR to the last machine
// pass. Watching changes neither the order of the passes nor the analyses that they see.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <functional>

namespace llvm {
class Function;
class LLVMContext;
class MachineFunction;
class PassInstrumentationCallbacks;
namespace legacy {
class PassManagerBase;
} // namespace legacy
} // namespace llvm

namespace dwarfcov {

/// A function as a pass has just left it.
struct Step {
  /// As -print-after and -opt-disable spell it.
  llvm::StringRef pass;
  const llvm::Function &function;
  /// From instruction selection on.
  const llvm::MachineFunction *machine = nullptr;
  /// False if the pass left both code and records as they were.
  bool changed = true;
  /// This pass made the machine function.
  bool selects = false;
  /// LiveDebugValues has run, so records mean only what they say, up to the end of their block.
  bool is_tracked = false;
  /// The function has been emitted, and this is its last step.
  bool is_last = false;
};

using Watcher = std::function<void(const Step &)>;

constexpr llvm::StringRef front_end_name = "front end";

/// A look costs as much as the whole function, and loop passes run once for each loop. After this
/// many instructions' worth of looks in one loop pipeline, its other passes share one step.
constexpr size_t loop_pipeline_budget = 1'000'000;

void watch_optimizer(llvm::PassInstrumentationCallbacks &callbacks, Watcher watcher);

/// Call this before the back end's passes are added to `manager`.
void watch_back_end(llvm::legacy::PassManagerBase &manager, Watcher watcher,
                    std::function<void(llvm::LLVMContext &)> on_end);

} // namespace dwarfcov
