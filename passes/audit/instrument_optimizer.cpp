// Instruments the optimizer, through the callbacks of its pass manager.
#include "passes/audit/instrumentation.h"
#include "passes/audit/quick_hash.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"

namespace dwarfcov {
namespace {

bool only_runs_others(llvm::StringRef pass) {
  return llvm::isSpecialPass(pass, {"PassManager", "PassAdaptor", "RepeatedPass", "WrapperPass",
                                    "RequireAnalysisPass", "InvalidateAnalysisPass"});
}

class OptimizerInstrumentation {
public:
  OptimizerInstrumentation(llvm::PassInstrumentationCallbacks &callbacks, Observer observer)
      : callbacks(callbacks), observer(std::move(observer)) {}

  void before(const llvm::Any &unit) {
    // A pass may delete its loop or its functions, so we save them now.
    RunningPass &now = running.emplace_back();
    if (const auto *module = llvm::any_cast<const llvm::Module *>(&unit)) {
      now.module = *module;
      if (!std::exchange(has_started, true))
        observe_all(front_end_name, now);
    } else if (const auto *function = llvm::any_cast<const llvm::Function *>(&unit)) {
      now.functions.emplace_back(const_cast<llvm::Function *>(*function));
    } else if (const auto *loop = llvm::any_cast<const llvm::Loop *>(&unit)) {
      now.functions.emplace_back((*loop)->getHeader()->getParent());
      now.is_loop = true;
    } else if (const auto *cycle = llvm::any_cast<const llvm::LazyCallGraph::SCC *>(&unit)) {
      for (llvm::LazyCallGraph::Node &node : **cycle)
        now.functions.emplace_back(&node.getFunction());
    }
  }

  void after(llvm::StringRef pass_class, const llvm::PreservedAnalyses &preserved) {
    RunningPass ended = running.pop_back_val();
    if (!ended.is_loop && loop_budget_spent != 0) {
      if (!unobserved_loop_passes.empty())
        observe_all(llvm::join(unobserved_loop_passes.takeVector(), "+"), ended);
      loop_budget_spent = 0;
    }
    if (only_runs_others(pass_class))
      return;
    llvm::StringRef pass = callbacks.getPassNameForClassName(pass_class);
    if (pass.empty())
      pass = pass_class;
    if (!ended.is_loop)
      return observe_all(pass, ended);

    const auto &function = llvm::cast<llvm::Function>(*ended.functions.front());
    if (preserved.areAllPreserved()) {
      observer({.pass = pass, .function = function, .changed = false});
    } else if (loop_budget_spent > loop_pipeline_budget) {
      unobserved_loop_passes.insert(pass);
    } else {
      loop_budget_spent += function.getInstructionCount();
      observe(pass, function);
    }
  }

private:
  struct RunningPass {
    const llvm::Module *module = nullptr;
    llvm::SmallVector<llvm::WeakVH, 1> functions;
    bool is_loop = false;
  };

  void observe_all(llvm::StringRef pass, const RunningPass &unit) {
    if (unit.module)
      for (const llvm::Function &function : *unit.module)
        observe(pass, function);
    for (const llvm::WeakVH &function : unit.functions)
      if (function)
        observe(pass, llvm::cast<llvm::Function>(*function));
  }

  void observe(llvm::StringRef pass, const llvm::Function &function) {
    if (function.empty())
      return;
    uint64_t hash = change_hash(function);
    observer({.pass = pass,
              .function = function,
              .changed = std::exchange(hashes[&function], hash) != hash});
  }

  llvm::PassInstrumentationCallbacks &callbacks;
  Observer observer;
  bool has_started = false;
  llvm::SmallVector<RunningPass> running;
  llvm::DenseMap<const llvm::Function *, uint64_t> hashes;
  size_t loop_budget_spent = 0;
  llvm::SetVector<llvm::StringRef> unobserved_loop_passes;
};

} // namespace

uint64_t change_hash(const llvm::Function &function) {
  QuickHash hash;
  for (const llvm::BasicBlock &block : function) {
    for (const llvm::Instruction &instruction : block) {
      QuickHash own;
      own.add_address(&instruction).add_address(instruction.getDebugLoc().getAsMDNode());
      own.add(instruction.getOpcode());
      for (const llvm::Use &operand : instruction.operands())
        own.add_address(operand.get());
      if (instruction.DebugMarker)
        for (const llvm::DbgVariableRecord &record :
             llvm::filterDbgVars(instruction.getDbgRecordRange()))
          own.add_address(&record)
              .add_address(record.getRawLocation())
              .add_address(record.getRawExpression());
      hash.add(own.value);
    }
  }
  return hash.value;
}

void instrument_optimizer(llvm::PassInstrumentationCallbacks &callbacks, Observer observer) {
  auto instrumentation = std::make_shared<OptimizerInstrumentation>(callbacks, std::move(observer));
  callbacks.registerBeforeNonSkippedPassCallback(
      [instrumentation](llvm::StringRef /*pass*/, const llvm::Any &unit) {
        instrumentation->before(unit);
      });
  callbacks.registerAfterPassCallback([instrumentation](llvm::StringRef pass,
                                                        const llvm::Any & /*unit*/,
                                                        const llvm::PreservedAnalyses &preserved) {
    instrumentation->after(pass, preserved);
  });
  callbacks.registerAfterPassInvalidatedCallback(
      [instrumentation](llvm::StringRef pass, const llvm::PreservedAnalyses &preserved) {
        instrumentation->after(pass, preserved);
      });
}

} // namespace dwarfcov
