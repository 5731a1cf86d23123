// Places our passes among LLVM's, and defines those that only observe a function.
#include "passes/plugin/pipeline.h"

#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/InitializePasses.h"

namespace dwarfcov {
namespace {

/// A pass that only reads the function.
class ObserverPass final : public llvm::MachineFunctionPass {
public:
  using Observer = std::function<void(const llvm::MachineFunction &, llvm::Pass &)>;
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

llvm::Pass *create_history_pass(const std::shared_ptr<CompileState> &state,
                                Pipeline::HistorySaver save, char &id) {
  auto observe = [state, save](const llvm::MachineFunction &function, llvm::Pass &) {
    if (function.getFunction().getSubprogram())
      save(function, state->histories[&function.getFunction()]);
  };
  return new ObserverPass("Take notes for dwarfcov", observe, id);
}

llvm::Pass *create_kept_arguments_pass(std::shared_ptr<KeptArguments> kept) {
  auto observe = [kept = std::move(kept)](const llvm::MachineFunction &,
                                          llvm::Pass &running) mutable {
    if (!kept || kept->empty())
      return;
    if (llvm::AsmPrinter *printer = find_asm_printer(running))
      describe_kept_arguments(*printer, kept);
    kept.reset(); // The printer needs to be told only once.
  };
  return new ObserverPass("Describe kept arguments", observe);
}

} // namespace

void Pipeline::insert_after(llvm::StringRef anchor, llvm::IdentifyingPassPtr pass) {
  config.insertPass(llvm::Pass::lookupPassInfo(anchor)->getTypeInfo(), pass);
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

void Pipeline::add_repair_passes() {
  save_history_after(llvm::FinalizeISelID, save_late_records);
  // The printer is found by whichever of these two no module pass separates from it.
  std::shared_ptr<KeptArguments> kept(state, &state->kept_arguments);
  llvm::initializeMachineOutlinerPass(*llvm::PassRegistry::getPassRegistry());
  insert_after("machine-outliner", create_kept_arguments_pass(kept));
  config.insertPass(&llvm::MachineSanitizerBinaryMetadataID, create_kept_arguments_pass(kept));
}

llvm::AsmPrinter *find_asm_printer(llvm::Pass &running) {
  auto &manager = static_cast<llvm::FPPassManager &>(running.getResolver()->getPMDataManager());
  for (unsigned index : llvm::seq(manager.getNumContainedPasses()))
    if (auto *printer = dynamic_cast<llvm::AsmPrinter *>(manager.getContainedPass(index)))
      return printer;
  return nullptr;
}

} // namespace dwarfcov
