// Takes a snapshot of a function in IR, where a value is an SSA value and a merge is a phi.
#include "passes/audit/quick_hash.h"
#include "passes/audit/snapshot.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

Snapshot::Value value_of(const llvm::Value *value) {
  return reinterpret_cast<uintptr_t>(value) |
         (llvm::isa<llvm::Constant>(value) ? Snapshot::fixed : 0);
}

void add_record(const llvm::DbgVariableRecord &given, uint32_t block, Snapshot &snapshot) {
  Snapshot::Record record{.variable = given.getVariable(),
                          .inlined_at = given.getDebugLoc()->getInlinedAt(),
                          .expression = given.getExpression(),
                          .first_operand = static_cast<uint32_t>(snapshot.operands.size())};
  QuickHash text_hash;
  text_hash.add_address(given.getRawLocation()).add_address(record.expression);
  if (given.isDbgAssign() && !given.isKillAddress()) {
    // Which of the value and the memory to use is decided just before instruction selection.
    record.is_home = true;
    text_hash.add_address(given.getRawAssignID());
  } else if (given.isKillLocation()) {
    record.status = Status::undefined;
  } else {
    record.is_home = given.isAddressOfVariable();
    for (const llvm::Value *operand : given.location_ops())
      snapshot.operands.push_back(value_of(operand));
  }
  record.text_hash = text_hash.value;
  snapshot.add(record, block);
}

bool becomes_code(const llvm::Instruction &instruction) {
  const auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return !llvm::isa<llvm::PHINode, llvm::AllocaInst, llvm::UnreachableInst>(instruction) &&
         !(intrinsic && intrinsic->isAssumeLikeIntrinsic());
}

} // namespace

void snapshot_ir(const llvm::Function &function, Snapshot &snapshot) {
  std::vector<const llvm::BasicBlock *> blocks = snapshot.add_blocks<llvm::BasicBlock>(function);
  for (uint32_t block = 0; block < blocks.size(); ++block) {
    for (const llvm::Instruction &instruction : *blocks[block]) {
      if (instruction.DebugMarker)
        for (const llvm::DbgVariableRecord &record :
             llvm::filterDbgVars(instruction.getDbgRecordRange()))
          add_record(record, block, snapshot);
      if (becomes_code(instruction))
        snapshot.instructions.push_back({instruction.getDebugLoc().get(), block,
                                         llvm::isa<llvm::CallBase>(instruction) &&
                                             !llvm::isa<llvm::IntrinsicInst>(instruction)});
    }
  }

  snapshot.merge = [&snapshot, blocks = std::move(blocks)](
                       uint32_t block, llvm::ArrayRef<Snapshot::Value> incoming) {
    for (const llvm::PHINode &phi : blocks[block]->phis())
      if (llvm::all_of(llvm::zip(snapshot.graph[block], incoming), [&](const auto &edge) {
            auto [from, value] = edge;
            return value == 0 || value_of(phi.getIncomingValueForBlock(blocks[from])) == value;
          }))
        return value_of(&phi);
    return Snapshot::Value{0};
  };
}

} // namespace dwarfcov
