// Places our passes among LLVM's, and defines those that only observe a function.
#include "passes/plugin/pipeline.h"

#include "passes/optimizer/watchers.h"
#include "passes/pass_list.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/InitializePasses.h"

namespace dwarfcov {
namespace {

/// A pass that invalidates no analysis.
class ObserverPass final : public llvm::MachineFunctionPass {
public:
  using Observer = std::function<void(llvm::MachineFunction &, llvm::Pass &)>;
  static inline char ID = 0;
  ObserverPass(llvm::StringRef name, Observer observe, char &id = ID)
      : MachineFunctionPass(id), name(name), observe(std::move(observe)) {}

  llvm::StringRef getPassName() const override { return name; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    observe(function, *this);
    return false;
  }

private:
  llvm::StringRef name;
  Observer observe;
};

class IrPass final : public llvm::FunctionPass {
public:
  static inline char ID = 0;

  explicit IrPass(std::function<void(llvm::Function &)> run)
      : FunctionPass(ID), run(std::move(run)) {}

  llvm::StringRef getPassName() const override { return "Prepare the IR for dwarfcov"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnFunction(llvm::Function &function) override {
    if (can_have_shadows(function) && !function.hasAvailableExternallyLinkage())
      run(function);
    return false;
  }

private:
  std::function<void(llvm::Function &)> run;
};

llvm::Pass *create_correcting_pass(std::function<void(llvm::MachineFunction &)> run) {
  auto observe = [run = std::move(run)](llvm::MachineFunction &function, llvm::Pass &) {
    run(function);
  };
  return new ObserverPass("Correct records for dwarfcov", observe);
}

llvm::Pass *create_history_pass(const std::shared_ptr<CompileState> &state,
                                Pipeline::HistorySaver save, char &id) {
  auto observe = [state, save](const llvm::MachineFunction &function, llvm::Pass &) {
    if (function.getFunction().getSubprogram())
      save(function, state->histories[&function.getFunction()]);
  };
  return new ObserverPass("Take notes for dwarfcov", observe, id);
}

/// Gives access to the list of managers, which is a protected member.
struct ManagerList : llvm::PMTopLevelManager {
  static llvm::ArrayRef<llvm::PMDataManager *> of(llvm::PMTopLevelManager &top) {
    return top.*&ManagerList::PassManagers;
  }
};

llvm::AsmPrinter *find_printer_in(llvm::PMDataManager &manager) {
  for (llvm::Pass *pass : llvm::reverse(PassList::of(manager))) {
    llvm::PMDataManager *inner = pass->getAsPMDataManager();
    if (auto *printer = inner ? find_printer_in(*inner) : dynamic_cast<llvm::AsmPrinter *>(pass))
      return printer;
  }
  return nullptr;
}

} // namespace

std::unique_ptr<CodeVariant> create_code_variant(const BuiltInVariant &variant) {
  for (const CodeVariants::entry &entry : CodeVariants::entries())
    if (entry.getName() == variant.name)
      return entry.instantiate();
  return nullptr;
}

void Pipeline::insert_after(llvm::StringRef anchor, llvm::IdentifyingPassPtr pass) {
  config.insertPass(llvm::Pass::lookupPassInfo(anchor)->getTypeInfo(), pass);
}

void Pipeline::run_on_ir_after(llvm::StringRef anchor, std::function<void(llvm::Function &)> run) {
  insert_after(anchor, new IrPass(std::move(run)));
}

void Pipeline::run_after(char &anchor_id, std::function<void(llvm::MachineFunction &)> run) {
  config.insertPass(&anchor_id, create_correcting_pass(std::move(run)));
}

void Pipeline::run_after(llvm::StringRef anchor, std::function<void(llvm::MachineFunction &)> run) {
  insert_after(anchor, create_correcting_pass(std::move(run)));
}

void Pipeline::save_history_after(char &anchor_id, HistorySaver save) {
  if (tracks)
    config.insertPass(&anchor_id, create_history_pass(state, save, ObserverPass::ID));
}

// The pipeline can only be extended after a pass, so ours takes the place of the anchor, and the
// anchor follows it. That needs an ID which no other pass has, so this works once in a pipeline.
void Pipeline::save_history_before(char &anchor_id, HistorySaver save) {
  static char id = 0;
  if (!tracks)
    return;
  llvm::IdentifyingPassPtr original = config.getPassSubstitution(&anchor_id);
  config.substitutePass(&anchor_id, create_history_pass(state, save, id));
  config.insertPass(&id, original);
}

void Pipeline::connect_to_printer_after(char &anchor_id) {
  auto connect = [state = state](const llvm::MachineFunction &, llvm::Pass &pass) mutable {
    llvm::AsmPrinter *printer = state ? find_asm_printer(pass) : nullptr;
    if (printer && printer->getDwarfDebug())
      add_printer_handlers(*printer, state);
    state.reset();
  };
  config.insertPass(&anchor_id, new ObserverPass("Connect dwarfcov to the printer", connect));
}

void keep_printed_functions(llvm::Pass &running) {
  for (llvm::Pass *later : PassList::of(running.getResolver()->getPMDataManager()))
    if (llvm::PMDataManager *inner = later->getAsPMDataManager())
      llvm::erase_if(PassList::of(*inner), [](const llvm::Pass *pass) {
        return pass->getPassName() == "Free MachineFunction";
      });
}

llvm::AsmPrinter *find_asm_printer(llvm::Pass &running) {
  for (llvm::PMDataManager *manager :
       ManagerList::of(*running.getResolver()->getPMDataManager().getTopLevelManager()))
    if (llvm::AsmPrinter *printer = find_printer_in(*manager))
      return printer;
  return nullptr;
}

} // namespace dwarfcov

LLVM_INSTANTIATE_REGISTRY(dwarfcov::CodeVariants)
