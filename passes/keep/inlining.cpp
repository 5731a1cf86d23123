// An attribute of a call lowers the size up to which the function around it is inlined. A path that
// the caller's arguments rule out thus costs nothing.
#include "passes/keep/inlining.h"

#include "passes/keep/needs.h"
#include "passes/optimizer/watchers.h"

#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/IR/InstIterator.h"

namespace dwarfcov::keep {
namespace {

constexpr llvm::StringRef bonus_attribute = "call-threshold-bonus";
constexpr llvm::StringRef charged_attribute = "dwarfcov-charged";

void charge_calls(llvm::Function &function) {
  llvm::DominatorTree dominators(function);
  llvm::MapVector<llvm::CallBase *, int> stores;
  for (auto &[value, calls] : find_needs(function, dominators))
    ++stores[calls.front()];
  // A store to the frame has up to twice the bytes of an average instruction. Where the source asks
  // for inlining, it counts as one all the same.
  int cost = llvm::InlineConstants::getInstrCost() *
             (function.hasFnAttribute(llvm::Attribute::InlineHint) ? 1 : 2);
  for (auto [call, count] : stores)
    call->addFnAttr(llvm::Attribute::get(function.getContext(), bonus_attribute,
                                         std::to_string(-count * cost)));
  function.addFnAttr(charged_attribute);
}

/// The inliner works from the leaves up, so a callee outside `callers` has its final form.
void charge_callees(const llvm::LazyCallGraph::SCC &callers) {
  llvm::SmallPtrSet<const llvm::Function *, 4> unfinished;
  for (llvm::LazyCallGraph::Node &node : callers)
    unfinished.insert(&node.getFunction());
  for (llvm::LazyCallGraph::Node &node : callers)
    for (llvm::LazyCallGraph::Edge &edge : node->calls())
      if (llvm::Function &callee = edge.getFunction(); !unfinished.contains(&callee) &&
                                                       !callee.hasFnAttribute(charged_attribute) &&
                                                       can_have_shadows(callee))
        charge_calls(callee);
}

/// Calls that differ in an attribute are not merged.
void clear_charges(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        call && call->getAttributes().hasFnAttr(bonus_attribute))
      call->removeFnAttr(bonus_attribute);
  function.removeFnAttr(charged_attribute);
}

} // namespace

void charge_inliner_for_stores(llvm::PassInstrumentationCallbacks &callbacks) {
  using Component = const llvm::LazyCallGraph::SCC *;
  callbacks.registerBeforeNonSkippedPassCallback([](llvm::StringRef pass, const llvm::Any &unit) {
    if (pass == "InlinerPass")
      charge_callees(*llvm::any_cast<Component>(unit));
  });
  callbacks.registerAfterPassCallback(
      [](llvm::StringRef pass, const llvm::Any &unit, const llvm::PreservedAnalyses &) {
        if (pass == "InlinerPass")
          for (llvm::LazyCallGraph::Node &node : *llvm::any_cast<Component>(unit))
            clear_charges(node.getFunction());
        else if (pass == "ModuleInlinerWrapperPass")
          for (const llvm::Function &function : *llvm::any_cast<const llvm::Module *>(unit))
            clear_charges(const_cast<llvm::Function &>(function));
      });
}

} // namespace dwarfcov::keep
