// The back end's pipeline while it is being built, to which architectures and variants add passes.
#pragma once

#include "passes/printer/handler.h"
#include "passes/repairs/tail_calls.h"
#include "passes/variables/code_history.h"
#include "toolchain/variant_table.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/PassInstrumentation.h"

#include <map>

namespace dwarfcov {

/// What our passes share during one compile.
struct CompileState : TrackedModule {
  Target &target_of(const llvm::MachineFunction &function) {
    return targets.try_emplace(&function.getSubtarget(), function.getSubtarget()).first->second;
  }

  /// The variants of this compile that use a tracker of ours.
  std::vector<const BuiltInVariant *> tracking_variants;
  std::map<const llvm::Function *, CodeHistory> histories;
  std::map<const llvm::TargetSubtargetInfo *, Target> targets;
  /// This is found when it is first needed.
  std::optional<TailCallGraph> tail_calls;
};

/// The last pass that sees the IR.
constexpr llvm::StringRef last_ir_pass = "stack-protector";

struct Pipeline {
  using HistorySaver = void (*)(const llvm::MachineFunction &, CodeHistory &);

  /// Runs `pass` after LLVM's pass that -print-after calls `anchor`.
  void insert_after(llvm::StringRef anchor, llvm::IdentifyingPassPtr pass);
  /// These run a function that invalidates no analysis. Each anchor must be in the pipeline once.
  void run_on_ir_after(llvm::StringRef anchor, std::function<void(llvm::Function &)> run);
  void run_after(char &anchor_id, std::function<void(llvm::MachineFunction &)> run);
  void run_after(llvm::StringRef anchor, std::function<void(llvm::MachineFunction &)> run);

  /// These two do nothing unless the compile `tracks`.
  void save_history_after(char &anchor_id, HistorySaver save);
  void save_history_before(char &anchor_id, HistorySaver save);
  /// Gives the printer our handlers. AMDGPU's printer only starts after the last module pass.
  void connect_to_printer_after(char &anchor_id);

  const llvm::Triple &triple;
  llvm::legacy::PassManagerBase &manager;
  llvm::TargetPassConfig &config;
  std::shared_ptr<CompileState> state;
  /// Whether any variant of this compile uses a tracker of ours, and whether any uses `best`'s.
  bool tracks;
  bool repairs;
  /// A function is not tracked if its blocks times its registers and slots are more than this.
  unsigned size_limit;
};

/// The passes of a variant that changes the code. Its file registers it under the name that it has
/// in toolchain/variant_table.h, as arch/aarch64/split_and.cpp does.
struct CodeVariant {
  virtual ~CodeVariant() = default;
  virtual void add_passes(Pipeline &pipeline) const = 0;
  virtual void change_optimizer(llvm::PassInstrumentationCallbacks & /*callbacks*/) const {}
};
using CodeVariants = llvm::Registry<CodeVariant>;

/// Returns null for a variant that leaves the code alone.
std::unique_ptr<CodeVariant> create_code_variant(const BuiltInVariant &variant);

/// Makes a pass of a function that invalidates no analysis. llvm::RegisterPass can give it a name,
/// by which `llc -run-pass` runs it alone.
template <void (*Run)(llvm::MachineFunction &, llvm::Pass &), class... Required>
struct SimplePass final : llvm::MachineFunctionPass {
  static inline char ID = 0;
  SimplePass() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    (usage.addRequired<Required>(), ...);
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    Run(function, *this);
    return true;
  }
};

/// Removes the pass that frees each function's code once it is printed.
void keep_printed_functions(llvm::Pass &running);

/// The assembly printer, unless the pipeline that has `running` stops before it.
llvm::AsmPrinter *find_asm_printer(llvm::Pass &running);

} // namespace dwarfcov
