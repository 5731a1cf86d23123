// A clang plugin that spoils the debug records of a function on purpose, just before instruction
// selection, and leaves its code alone. The tests check that `dwarfcov verify` catches each lie.
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Pass.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace {

enum class Lie { off_by_one, stale };

llvm::cl::opt<Lie>
    lie("lie", llvm::cl::values(clEnumValN(Lie::off_by_one, "off-by-one", "add 1 to each integer"),
                                clEnumValN(Lie::stale, "stale",
                                           "keep only each variable's first assignment")));

class LyingPass final : public llvm::FunctionPass {
public:
  static inline char ID = 0;
  LyingPass() : FunctionPass(ID) {}

  bool runOnFunction(llvm::Function &function) override {
    llvm::DenseSet<llvm::DebugVariable> seen;
    for (llvm::Instruction &instruction : llvm::instructions(function))
      for (llvm::DbgVariableRecord &record :
           llvm::make_early_inc_range(llvm::filterDbgVars(instruction.getDbgRecordRange()))) {
        if (!record.isDbgValue() || record.hasArgList())
          continue;
        if (lie == Lie::stale && !seen.insert(llvm::DebugVariable(&record)).second)
          record.eraseFromParent();
        else if (lie == Lie::off_by_one && record.getValue()->getType()->isIntegerTy())
          record.setExpression(llvm::DIExpression::prepend(record.getExpression(),
                                                           llvm::DIExpression::StackValue, 1));
      }
    return true;
  }
};

const llvm::RegisterTargetPassConfigCallback
    hook([](llvm::TargetMachine &, llvm::legacy::PassManagerBase &manager,
            llvm::TargetPassConfig *) { manager.add(new LyingPass); });

} // namespace
