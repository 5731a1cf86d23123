// Instruments the back end, whose pass manager has no callbacks. Once its pipeline is complete, we
// put a probe after each pass. Probes that were added while it is built would split its managers,
// and could only follow the passes whose IDs are public.
#include "passes/audit/instrumentation.h"
#include "passes/audit/quick_hash.h"

#include "passes/pass_list.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/IR/Module.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"

namespace dwarfcov {
namespace {

/// This pass takes the records out for the register allocator, which puts them back at its end.
constexpr llvm::StringRef record_remover = "livedebugvars";

/// The pass, or pipeline of loop passes, that runs between two probes.
struct Stage {
  std::string pass;
  bool is_tracked = false;
  bool is_last = false;
};

/// This is to machine code what change_hash is to IR.
uint64_t machine_hash(const llvm::MachineFunction &function) {
  QuickHash hash;
  for (const llvm::MachineBasicBlock &block : function) {
    for (const llvm::MachineBasicBlock *successor : block.successors())
      hash.add_address(successor);
    for (const llvm::MachineInstr &instruction : block.instrs()) {
      QuickHash own;
      own.add(instruction.getOpcode()).add_address(instruction.getDebugLoc().getAsMDNode());
      own.add(instruction.peekDebugInstrNum());
      for (const llvm::MachineOperand &operand : instruction.operands())
        own.add(operand.isReg()   ? operand.getReg().id()
                : operand.isImm() ? operand.getImm()
                                  : operand.getType());
      hash.add(own.value);
    }
  }
  return hash.value;
}

class BackEndInstrumentation {
public:
  BackEndInstrumentation(llvm::MachineModuleInfo &machines, Observer observer)
      : machines(machines), observer(std::move(observer)) {}

  void observe(const Stage &stage, const llvm::Function &function) {
    if (function.empty())
      return;
    FunctionState &before = states[&function];
    const llvm::MachineFunction *machine = machines.getMachineFunction(function);
    if (machine && machine->empty())
      machine = nullptr;
    if (before.is_selected && !machine)
      return;
    before.is_allocating |= stage.pass == record_remover;
    if (before.is_allocating && machine && !machine->getProperties().hasNoVRegs())
      return;
    uint64_t hash = QuickHash{machine ? machine_hash(*machine) : change_hash(function)}
                        .add(stage.is_tracked)
                        .value;
    observer({.pass = std::exchange(before.is_allocating, false) ? "regalloc"
                                                                 : llvm::StringRef(stage.pass),
              .function = function,
              .machine = machine,
              .changed = std::exchange(before.hash, hash) != hash,
              .selects = machine && !std::exchange(before.is_selected, true),
              .is_tracked = stage.is_tracked,
              .is_last = machine && stage.is_last});
  }

  void observe(const Stage &stage, const llvm::Loop &loop) {
    const llvm::Function &function = *loop.getHeader()->getParent();
    if (size_t &spent = states[&function].loop_budget_spent; spent <= loop_pipeline_budget) {
      spent += function.getInstructionCount();
      observe(stage, function);
    }
  }

private:
  struct FunctionState {
    size_t loop_budget_spent = 0;
    uint64_t hash = 0;
    bool is_selected = false;
    bool is_allocating = false;
  };
  llvm::MachineModuleInfo &machines;
  Observer observer;
  llvm::DenseMap<const llvm::Function *, FunctionState> states;
};

template <typename Base> class Probe : public Base {
public:
  static inline char ID = 0;
  Probe(BackEndInstrumentation &instrumentation, Stage stage)
      : Base(ID), instrumentation(instrumentation), stage(std::move(stage)) {}
  llvm::StringRef getPassName() const override { return "dwarfcov's probe"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

protected:
  BackEndInstrumentation &instrumentation;
  Stage stage;
};

struct FunctionProbe final : Probe<llvm::FunctionPass> {
  using Probe::Probe;
  bool runOnFunction(llvm::Function &function) override {
    instrumentation.observe(stage, function);
    return false;
  }
};

struct LoopProbe final : Probe<llvm::LoopPass> {
  using Probe::Probe;
  bool runOnLoop(llvm::Loop *loop, llvm::LPPassManager & /*manager*/) override {
    instrumentation.observe(stage, *loop);
    return false;
  }
};

struct ModuleProbe final : Probe<llvm::ModulePass> {
  using Probe::Probe;
  bool runOnModule(llvm::Module &module) override {
    for (const llvm::Function &function : module)
      instrumentation.observe(stage, function);
    return false;
  }
};

/// The name of a pass, or nothing for an analysis. A pipeline of loop passes has all their names.
std::string transform_name(llvm::Pass &pass) {
  if (llvm::PMDataManager *inner = pass.getAsPMDataManager()) {
    std::vector<std::string> names;
    for (llvm::Pass *contained : PassList::of(*inner))
      if (std::string name = transform_name(*contained); !name.empty())
        names.push_back(name);
    return llvm::join(names, "+");
  }
  const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass.getPassID());
  if (!info)
    return pass.getPassName().str();
  // Some passes that only call themselves analyses do change the function.
  llvm::AnalysisUsage usage;
  pass.getAnalysisUsage(usage);
  if (info->isAnalysis() && usage.getPreservesAll() && info->getPassArgument() != record_remover)
    return "";
  return info->getPassArgument().str();
}

/// Adds the probes. It is the first pass to run, and the last to be finalized.
class ProbeInstaller final : public llvm::ModulePass {
public:
  static inline char ID = 0;
  ProbeInstaller(Observer observer, std::function<void(llvm::LLVMContext &)> on_end)
      : ModulePass(ID), observer(std::move(observer)), on_end(std::move(on_end)) {}

  llvm::StringRef getPassName() const override { return "Install dwarfcov's probes"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnModule(llvm::Module & /*module*/) override {
    instrumentation.emplace(getAnalysisIfAvailable<llvm::MachineModuleInfoWrapperPass>()->getMMI(),
                            observer);
    add_probes(getResolver()->getPMDataManager());
    return false;
  }

  bool doFinalization(llvm::Module &module) override {
    on_end(module.getContext());
    return false;
  }

private:
  void add_probes(llvm::PMDataManager &manager) {
    llvm::SmallVectorImpl<llvm::Pass *> &passes = PassList::of(manager);
    llvm::SmallVector<llvm::Pass *, 0> original(passes.begin(), passes.end());
    passes.clear();
    bool runs_functions = manager.getPassManagerType() == llvm::PMT_FunctionPassManager;
    for (llvm::Pass *pass : original) {
      if (pass->getPassName() == "Free MachineFunction")
        manager.add(new FunctionProbe(*instrumentation, {"asm-printer", is_tracked, true}), false);
      passes.push_back(pass);
      std::string name = transform_name(*pass);
      llvm::PMDataManager *inner = pass->getAsPMDataManager();
      if (inner)
        add_probes(*inner);
      if (name.empty() || pass == this || (inner && !runs_functions))
        continue;
      is_tracked |= name == "livedebugvalues";
      if (runs_functions)
        manager.add(new FunctionProbe(*instrumentation, {name, is_tracked}), false);
      else if (manager.getPassManagerType() == llvm::PMT_LoopPassManager)
        manager.add(new LoopProbe(*instrumentation, {name}), false);
      else if (manager.getPassManagerType() == llvm::PMT_ModulePassManager)
        manager.add(new ModuleProbe(*instrumentation, {name, is_tracked}), false);
    }
  }

  Observer observer;
  std::function<void(llvm::LLVMContext &)> on_end;
  std::optional<BackEndInstrumentation> instrumentation;
  bool is_tracked = false;
};

} // namespace

void instrument_back_end(llvm::legacy::PassManagerBase &manager, Observer observer,
                         std::function<void(llvm::LLVMContext &)> on_end) {
  manager.add(new ProbeInstaller(std::move(observer), std::move(on_end)));
}

} // namespace dwarfcov
