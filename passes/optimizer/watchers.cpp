// The table of watched passes, and the callbacks that follow it.
#include "passes/optimizer/watchers.h"

#include "passes/optimizer/joins.h"
#include "passes/optimizer/value_watch.h"

#include "passes/optimizer/store_watch.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"

namespace dwarfcov {
namespace {

enum Risk : uint8_t { changes_values = 1, drops_blocks = 2, deletes_stores = 4 };

/// Watching every pass would double the optimizer's time. tests/bench/verify_trace.py finds those
/// that belong here.
unsigned risks_of(llvm::StringRef pass_class) {
  return llvm::StringSwitch<unsigned>(pass_class)
      .Cases({"InstCombinePass", "AggressiveInstCombinePass", "BDCEPass", "ReassociatePass",
              "CorrelatedValuePropagationPass"},
             changes_values)
      .Cases({"SimplifyCFGPass", "JumpThreadingPass"}, drops_blocks)
      .Case("DSEPass", deletes_stores)
      .Default(0);
}

class Watchers {
public:
  Watchers(llvm::PassInstrumentationCallbacks &callbacks, PassFaultListener listener)
      : callbacks(callbacks), listener(std::move(listener)) {}

  void before(llvm::StringRef pass_class, const llvm::Any &unit) {
    unsigned risks = risks_of(pass_class);
    const auto *given = risks ? llvm::any_cast<const llvm::Function *>(&unit) : nullptr;
    if (!given || !can_have_shadows(**given))
      return;
    auto &function = const_cast<llvm::Function &>(**given);
    if (risks & drops_blocks)
      restate_after_light_blocks(function).apply(blaming(pass_class));
    if (risks & changes_values)
      values.emplace(function);
    if (risks & deletes_stores)
      stores.emplace(function);
  }

  /// No watched pass runs another.
  void after(llvm::StringRef pass_class, const llvm::PreservedAnalyses &preserved) {
    if (values && !preserved.areAllPreserved())
      std::move(*values).check().apply(blaming(pass_class));
    if (stores && !preserved.areAllPreserved())
      std::move(*stores).correct(blaming(pass_class));
    values.reset();
    stores.reset();
  }

private:
  std::function<void(const llvm::DILocalVariable &, Fault)> blaming(llvm::StringRef pass_class) {
    return [this, pass_class](const llvm::DILocalVariable &variable, Fault fault) {
      listener(callbacks.getPassNameForClassName(pass_class), variable, fault);
    };
  }

  llvm::PassInstrumentationCallbacks &callbacks;
  PassFaultListener listener;
  std::optional<ValueWatch> values;
  std::optional<StoreWatch> stores;
};

} // namespace

bool can_have_shadows(const llvm::Function &function) {
  const llvm::DISubprogram *subprogram = function.getSubprogram();
  const llvm::Module &module = *function.getParent();
  const llvm::Triple &triple = module.getTargetTriple();
  return subprogram && subprogram->getUnit()->getEmissionKind() == llvm::DICompileUnit::FullDebug &&
         !function.hasOptNone() && !module.getCodeViewFlag() &&
         (triple.isX86() || triple.isAArch64() || triple.isARM() || triple.isThumb() ||
          triple.isRISCV() || triple.isMIPS());
}

void add_watchers(llvm::PassInstrumentationCallbacks &callbacks, PassFaultListener listener) {
  auto watchers = std::make_shared<Watchers>(callbacks, std::move(listener));
  callbacks.registerBeforeNonSkippedPassCallback(
      [watchers](llvm::StringRef pass, const llvm::Any &unit) { watchers->before(pass, unit); });
  callbacks.registerAfterPassCallback(
      [watchers](llvm::StringRef pass, const llvm::Any & /*unit*/,
                 const llvm::PreservedAnalyses &preserved) { watchers->after(pass, preserved); });
}

} // namespace dwarfcov
