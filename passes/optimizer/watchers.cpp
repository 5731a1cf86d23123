// The table of watched passes, and the callbacks that follow it.
#include "passes/optimizer/watchers.h"

#include "passes/optimizer/argument_watch.h"
#include "passes/optimizer/home_watch.h"
#include "passes/optimizer/joins.h"
#include "passes/optimizer/latch_watch.h"
#include "passes/optimizer/value_watch.h"

#include "passes/optimizer/misplaced.h"
#include "passes/optimizer/pointer_watch.h"
#include "passes/optimizer/sink_watch.h"
#include "passes/optimizer/store_watch.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Module.h"

namespace dwarfcov {
namespace {

enum Risk : uint8_t {
  changes_values = 1,
  drops_blocks = 2,
  deletes_stores = 4,
  cuts_variables = 8,
  copies_blocks = 16,
  merges_calls = 32
};

/// Watching every pass would double the optimizer's time. tests/bench/verify_trace.py finds those
/// that belong here.
unsigned risks_of(llvm::StringRef pass_class) {
  return llvm::StringSwitch<unsigned>(pass_class)
      .Case("InstCombinePass", changes_values)
      .Case("AggressiveInstCombinePass", changes_values)
      .Case("BDCEPass", changes_values)
      .Case("ReassociatePass", changes_values)
      .Case("CorrelatedValuePropagationPass", changes_values)
      .Case("SimplifyCFGPass", drops_blocks | merges_calls)
      .Case("JumpThreadingPass", drops_blocks | copies_blocks)
      .Case("DSEPass", deletes_stores)
      .Case("SROAPass", cuts_variables)
      .Default(0);
}

class Watchers {
public:
  Watchers(llvm::PassInstrumentationCallbacks &callbacks, FaultHandler handler)
      : callbacks(callbacks), handler(handler) {}

  void before(llvm::StringRef pass_class, const llvm::Any &unit) {
    if (pass_class == "CoroSplitPass" && handler.is_correcting())
      for (llvm::LazyCallGraph::Node &node :
           *llvm::any_cast<const llvm::LazyCallGraph::SCC *>(unit))
        if (node.getFunction().isPresplitCoroutine() && can_have_shadows(node.getFunction()))
          restate_after_suspensions(node.getFunction()).apply();

    if (pass_class == "DeadArgumentEliminationPass" && handler.is_correcting())
      for (const llvm::Function &function : *llvm::any_cast<const llvm::Module *>(unit))
        if (can_have_shadows(function))
          if (ArgumentWatch watch(const_cast<llvm::Function &>(function)); !watch.is_empty())
            arguments.push_back(std::move(watch));

    if (pass_class == "LoopRotatePass" && handler.is_wanted())
      if (const auto *loop = llvm::any_cast<const llvm::Loop *>(unit);
          can_have_shadows(*loop->getHeader()->getParent()))
        latch.emplace(*loop);

    unsigned risks = risks_of(pass_class);
    const auto *given = risks ? llvm::any_cast<const llvm::Function *>(&unit) : nullptr;
    if (!given || !handler.is_wanted() || !can_have_shadows(**given))
      return;
    auto &function = const_cast<llvm::Function &>(**given);
    if (std::exchange(has_rotated, false) && handler.is_correcting())
      restate_at_phis(function).apply();
    if (risks & drops_blocks)
      watch_blocks(pass_class, function, (risks & copies_blocks) && handler.is_correcting());
    if ((risks & merges_calls) && handler.is_correcting())
      sinks.emplace(function);
    if (risks & changes_values)
      values.emplace(function);
    if (risks & deletes_stores)
      stores.emplace(function);
    if (risks & cuts_variables) {
      handler.handle("coro-split", correct_frame_records(function));
      cut = &function;
      if (handler.is_correcting()) {
        homes.emplace(function);
        pointers.emplace(function);
      }
    }
  }

  /// No watched pass runs another.
  void after(llvm::StringRef pass_class, const llvm::PreservedAnalyses &preserved) {
    if (homes)
      std::move(*homes).finish();
    if (!preserved.areAllPreserved()) {
      has_rotated |= pass_class == "LoopRotatePass";
      if (values)
        handle(pass_class, std::move(*values).check());
      if (latch)
        handle(pass_class, std::move(*latch).check());
      if (stores)
        handle(pass_class, std::move(*stores));
      if (cut)
        handle(pass_class, correct_merged_fragments(*cut));
      if (pointers)
        std::move(*pointers).apply();
      for (ArgumentWatch &watch : arguments)
        std::move(watch).apply();
    }
    if (ends && handler.listener)
      ends->report_dropped([&](const llvm::DILocalVariable &variable, Fault fault) {
        handler.listener(callbacks.getPassNameForClassName(pass_class), variable, fault);
      });
    if (ends)
      std::move(*ends).take_back_needless();
    if (threads && !preserved.areAllPreserved())
      std::move(*threads).check().apply();
    if (sinks && !preserved.areAllPreserved())
      std::move(*sinks).check().apply();
    arguments.clear();
    sinks.reset();
    homes.reset();
    threads.reset();
    pointers.reset();
    ends.reset();
    cut = nullptr;
    latch.reset();
    values.reset();
    stores.reset();
  }

private:
  void watch_blocks(llvm::StringRef pass_class, llvm::Function &function, bool may_thread) {
    std::vector<ValueAtStart> agreed;
    Corrections corrections =
        restate_after_light_blocks(function, ends.emplace(), may_thread ? &agreed : nullptr);
    if (!agreed.empty())
      threads.emplace(function, agreed);
    handle(pass_class, std::move(corrections));
  }

  template <class Findings> void handle(llvm::StringRef pass_class, Findings &&findings) {
    handler.handle(handler.listener ? callbacks.getPassNameForClassName(pass_class) : "",
                   std::forward<Findings>(findings));
  }

  llvm::PassInstrumentationCallbacks &callbacks;
  const FaultHandler handler;
  bool has_rotated = false;
  llvm::Function *cut = nullptr;
  std::optional<EndsAtJoins> ends;
  std::optional<ThreadWatch> threads;
  std::vector<ArgumentWatch> arguments;
  std::optional<SinkWatch> sinks;
  std::optional<HomeWatch> homes;
  std::optional<PointerWatch> pointers;
  std::optional<LatchWatch> latch;
  std::optional<ValueWatch> values;
  std::optional<StoreWatch> stores;
};

} // namespace

bool can_have_shadows(const llvm::Triple &triple) {
  return triple.isX86() || triple.isAArch64() || triple.isARM() || triple.isThumb() ||
         triple.isRISCV() || triple.isMIPS();
}

bool can_have_shadows(const llvm::Function &function) {
  const llvm::DISubprogram *subprogram = function.getSubprogram();
  const llvm::Module &module = *function.getParent();
  return subprogram && !function.isDeclaration() &&
         subprogram->getUnit()->getEmissionKind() == llvm::DICompileUnit::FullDebug &&
         !function.hasOptNone() && !module.getCodeViewFlag() &&
         can_have_shadows(module.getTargetTriple());
}

void add_watchers(llvm::PassInstrumentationCallbacks &callbacks, FaultHandler handler) {
  auto watchers = std::make_shared<Watchers>(callbacks, handler);
  callbacks.registerBeforeNonSkippedPassCallback(
      [watchers](llvm::StringRef pass, const llvm::Any &unit) { watchers->before(pass, unit); });
  callbacks.registerAfterPassCallback(
      [watchers](llvm::StringRef pass, const llvm::Any & /*unit*/,
                 const llvm::PreservedAnalyses &preserved) { watchers->after(pass, preserved); });
}

} // namespace dwarfcov
