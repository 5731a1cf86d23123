// Calls an observer with each function after each pass of a compile, from the front end's IR to the
// last machine pass. This changes neither the order of the passes nor the analyses they see.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/PassInstrumentation.h"

namespace dwarfcov {

/// A function as a pass has just left it.
struct PassRun {
  /// The name of the pass, as -print-after and -opt-disable spell it.
  llvm::StringRef pass;
  const llvm::Function &function;
  /// This is null before instruction selection.
  const llvm::MachineFunction *machine = nullptr;
  /// This is false if the pass left both code and records as they were.
  bool changed = true;
  /// This pass made the machine function.
  bool selects = false;
  /// LiveDebugValues has run, so records mean only what they say, up to the end of their block.
  bool is_tracked = false;
  /// The function has been emitted, and no pass follows.
  bool is_last = false;
};

using Observer = std::function<void(const PassRun &)>;

constexpr llvm::StringRef front_end_name = "front end";

/// Observing costs as much as the whole function, and loop passes run once for each loop. Once one
/// loop pipeline has had so many instructions observed, its other passes are observed together.
constexpr size_t loop_pipeline_budget = 1'000'000;

/// A hash of addresses that changes with the code or its debug records. What a pass itself says
/// about its changes often ignores the records.
uint64_t change_hash(const llvm::Function &function);

void instrument_optimizer(llvm::PassInstrumentationCallbacks &callbacks, Observer observer);

/// Call this before the back end's passes are added to `manager`.
void instrument_back_end(llvm::legacy::PassManagerBase &manager, Observer observer,
                         std::function<void(llvm::LLVMContext &)> on_end);

} // namespace dwarfcov
