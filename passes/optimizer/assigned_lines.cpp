// Searches forward from each variable's start, up to the first writes to its stack slot.
#include "passes/optimizer/assigned_lines.h"

#include "passes/diagnostics.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"

#include <set>

namespace dwarfcov {
namespace {

using llvm::Instruction;

llvm::cl::opt<std::string>
    output_path("dwarfcov-assigned-lines", llvm::cl::value_desc("FILE"),
                llvm::cl::desc("Where to list the lines on which variables have no value yet"));

/// Each variable's search may cross its whole function. Once a function has taken this many steps,
/// its other variables count as assigned from their declarations on.
constexpr uint64_t max_steps_per_function = 20'000'000;

struct SlotUses {
  /// Where the variable begins to exist, without a value.
  llvm::SmallVector<const Instruction *, 2> starts;
  /// The variable's writes, and where it ceases to exist.
  llvm::SmallPtrSet<const Instruction *, 8> ends;
};

SlotUses uses_of(const llvm::AllocaInst &slot) {
  SlotUses uses;
  llvm::SmallVector<const Instruction *, 8> addresses = {&slot};
  while (!addresses.empty()) {
    for (const llvm::Use &use : addresses.pop_back_val()->uses()) {
      const auto *user = llvm::cast<Instruction>(use.getUser());
      const auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(user);
      const auto *copy = llvm::dyn_cast<llvm::MemTransferInst>(user);
      if (llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst>(user))
        addresses.push_back(user);
      else if (intrinsic && intrinsic->getIntrinsicID() == llvm::Intrinsic::lifetime_start)
        uses.starts.push_back(user);
      else if (!llvm::isa<llvm::LoadInst>(user) && !(copy && &use == &copy->getRawSourceUse()))
        uses.ends.insert(user);
    }
  }
  if (uses.starts.empty())
    uses.starts.push_back(&slot);
  return uses;
}

bool is_in_scope(const llvm::DILocation &location, const llvm::DILocalVariable &variable) {
  if (location.getFilename() != variable.getFilename())
    return false;
  const llvm::DIScope *scope = location.getScope();
  while (llvm::isa<llvm::DILexicalBlockBase>(scope) && scope != variable.getScope())
    scope = scope->getScope();
  return scope == variable.getScope();
}

std::set<unsigned> unassigned_lines(const llvm::DILocalVariable &variable,
                                    const llvm::AllocaInst &slot, uint64_t &steps) {
  SlotUses uses = uses_of(slot);
  llvm::SmallPtrSet<const llvm::BasicBlock *, 8> reached;
  std::set<unsigned> lines;
  while (!uses.starts.empty()) {
    for (const Instruction *at = uses.starts.pop_back_val(); at; at = at->getNextNode(), ++steps) {
      const llvm::DILocation *location = at->getDebugLoc().get();
      if (location && location->getLine() > variable.getLine() && is_in_scope(*location, variable))
        lines.insert(location->getLine());
      if (uses.ends.contains(at))
        break;
      for (unsigned index = 0; at->isTerminator() && index < at->getNumSuccessors(); ++index)
        if (reached.insert(at->getSuccessor(index)).second)
          uses.starts.push_back(&at->getSuccessor(index)->front());
    }
  }
  return lines;
}

/// With optimization on, clang has already turned most declarations into assignment records.
auto slots_of(const llvm::Function &function) {
  llvm::MapVector<const llvm::DILocalVariable *, const llvm::AllocaInst *> slots;
  for (const Instruction &instruction : llvm::instructions(function))
    for (llvm::DbgVariableRecord &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
      if (!record.isDbgValue() && !record.getVariable()->isParameter())
        if (const auto *slot = llvm::dyn_cast_or_null<llvm::AllocaInst>(record.getAddress()))
          slots.try_emplace(record.getVariable(), slot);
  return slots;
}

void write_unassigned_lines(const llvm::Module &module, llvm::raw_ostream &out) {
  for (const llvm::Function &function : module) {
    uint64_t steps = 0;
    for (auto [variable, slot] : slots_of(function)) {
      const llvm::DISubprogram &owner = *variable->getScope()->getSubprogram();
      llvm::StringRef name =
          owner.getLinkageName().empty() ? owner.getName() : owner.getLinkageName();
      // An assembler label can hold any character.
      if (steps > max_steps_per_function || name.find_first_of("\t\n") != llvm::StringRef::npos)
        break;
      std::set<unsigned> lines = unassigned_lines(*variable, *slot, steps);
      if (lines.empty())
        continue;
      out << name << '\t' << variable->getName() << '\t' << variable->getLine() << '\t';
      llvm::interleave(lines, out, " ");
      out << '\n';
    }
  }
}

} // namespace

bool AssignedLinesPass::is_wanted() { return !output_path.empty(); }

llvm::PreservedAnalyses AssignedLinesPass::run(llvm::Module &module,
                                               llvm::ModuleAnalysisManager & /*analyses*/) {
  auto write = [&](llvm::raw_ostream &out) {
    write_unassigned_lines(module, out);
    return llvm::Error::success();
  };
  if (llvm::Error error = llvm::writeToOutput(output_path, write))
    fail(module.getContext(), llvm::toString(std::move(error)));
  return llvm::PreservedAnalyses::all();
}

} // namespace dwarfcov
