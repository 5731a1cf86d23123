// The back end's pass manager has no callbacks. So once its pipeline is complete, we put a probe
// after each pass. Probes that were added while it is built would split its managers, and could
// only follow the passes whose IDs are public.
#include "passes/audit/change.h"
#include "passes/audit/watch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/IR/Module.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"

namespace dwarfcov {
namespace {

/// Takes the records out for the register allocator, which puts them back when it has finished.
constexpr llvm::StringRef record_remover = "livedebugvars";

/// What lies between two probes.
struct Stage {
  std::string pass;
  bool is_tracked = false;
  bool is_last = false;
};

class BackEndWatch {
public:
  BackEndWatch(llvm::MachineModuleInfo &machines, Watcher watcher)
      : machines(machines), watcher(std::move(watcher)) {}

  void look_at(const Stage &stage, const llvm::Function &function) {
    if (function.empty())
      return;
    Seen &before = seen[&function];
    const llvm::MachineFunction *machine = machines.getMachineFunction(function);
    if (machine && machine->empty())
      machine = nullptr;
    if (before.is_selected && !machine)
      return;
    before.is_allocating |= stage.pass == record_remover;
    if (before.is_allocating && machine && !machine->getProperties().hasNoVRegs())
      return;
    uint64_t hash = QuickHash{machine ? change_hash(*machine) : change_hash(function)}
                        .add(stage.is_tracked)
                        .value;
    watcher({.pass = std::exchange(before.is_allocating, false) ? "regalloc"
                                                                : llvm::StringRef(stage.pass),
             .function = function,
             .machine = machine,
             .changed = std::exchange(before.hash, hash) != hash,
             .selects = machine && !std::exchange(before.is_selected, true),
             .is_tracked = stage.is_tracked,
             .is_last = machine && stage.is_last});
  }

  void look_at(const Stage &stage, const llvm::Loop &loop) {
    const llvm::Function &function = *loop.getHeader()->getParent();
    if (size_t &spent = seen[&function].looked_at_in_loops; spent <= loop_pipeline_budget) {
      spent += function.getInstructionCount();
      look_at(stage, function);
    }
  }

private:
  struct Seen {
    size_t looked_at_in_loops = 0;
    uint64_t hash = 0;
    bool is_selected = false;
    bool is_allocating = false;
  };
  llvm::MachineModuleInfo &machines;
  Watcher watcher;
  llvm::DenseMap<const llvm::Function *, Seen> seen;
};

template <typename Base> class Probe : public Base {
public:
  static inline char ID = 0;
  Probe(BackEndWatch &watch, Stage stage) : Base(ID), watch(watch), stage(std::move(stage)) {}
  llvm::StringRef getPassName() const override { return "dwarfcov's probe"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

protected:
  BackEndWatch &watch;
  Stage stage;
};

struct FunctionProbe final : Probe<llvm::FunctionPass> {
  using Probe::Probe;
  bool runOnFunction(llvm::Function &function) override {
    watch.look_at(stage, function);
    return false;
  }
};

struct LoopProbe final : Probe<llvm::LoopPass> {
  using Probe::Probe;
  bool runOnLoop(llvm::Loop *loop, llvm::LPPassManager & /*manager*/) override {
    watch.look_at(stage, *loop);
    return false;
  }
};

struct ModuleProbe final : Probe<llvm::ModulePass> {
  using Probe::Probe;
  bool runOnModule(llvm::Module &module) override {
    for (const llvm::Function &function : module)
      watch.look_at(stage, function);
    return false;
  }
};

/// A manager's list of passes is for its subclasses to edit.
struct PassList : llvm::PMDataManager {
  static llvm::SmallVectorImpl<llvm::Pass *> &of(llvm::PMDataManager &manager) {
    return manager.*&PassList::PassVector;
  }
};

/// Empty for an analysis. A pipeline of loop passes goes by all their names.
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
  return info->getPassArgument() == "dwarfcov-track" ? "livedebugvalues"
                                                     : info->getPassArgument().str();
}

/// The first pass to run, and the last to be finalized.
class Installer final : public llvm::ModulePass {
public:
  static inline char ID = 0;
  Installer(Watcher watcher, std::function<void(llvm::LLVMContext &)> on_end)
      : ModulePass(ID), watcher(std::move(watcher)), on_end(std::move(on_end)) {}

  llvm::StringRef getPassName() const override { return "Install dwarfcov's probes"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnModule(llvm::Module & /*module*/) override {
    watch.emplace(getAnalysisIfAvailable<llvm::MachineModuleInfoWrapperPass>()->getMMI(), watcher);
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
        manager.add(new FunctionProbe(*watch, {"asm-printer", is_tracked, true}), false);
      passes.push_back(pass);
      std::string name = transform_name(*pass);
      llvm::PMDataManager *inner = pass->getAsPMDataManager();
      if (inner)
        add_probes(*inner);
      if (name.empty() || pass == this || (inner && !runs_functions))
        continue;
      is_tracked |= name == "livedebugvalues";
      if (runs_functions)
        manager.add(new FunctionProbe(*watch, {name, is_tracked}), false);
      else if (manager.getPassManagerType() == llvm::PMT_LoopPassManager)
        manager.add(new LoopProbe(*watch, {name}), false);
      else if (manager.getPassManagerType() == llvm::PMT_ModulePassManager)
        manager.add(new ModuleProbe(*watch, {name, is_tracked}), false);
    }
  }

  Watcher watcher;
  std::function<void(llvm::LLVMContext &)> on_end;
  std::optional<BackEndWatch> watch;
  bool is_tracked = false;
};

} // namespace

uint64_t change_hash(const llvm::MachineFunction &function) {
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

void watch_back_end(llvm::legacy::PassManagerBase &manager, Watcher watcher,
                    std::function<void(llvm::LLVMContext &)> on_end) {
  manager.add(new Installer(std::move(watcher), std::move(on_end)));
}

} // namespace dwarfcov
