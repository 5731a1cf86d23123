#include "passes/audit/change.h"
#include "passes/audit/sketch.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

Sketch::Value value_of(const llvm::Value *value) {
  return reinterpret_cast<uintptr_t>(value) |
         (llvm::isa<llvm::Constant>(value) ? Sketch::fixed : 0);
}

void add_record(const llvm::DbgVariableRecord &given, uint32_t block, Sketch &sketch) {
  Sketch::Record record{.variable = given.getVariable(),
                        .inlined_at = given.getDebugLoc()->getInlinedAt(),
                        .expression = given.getExpression(),
                        .first_operand = static_cast<uint32_t>(sketch.operands.size())};
  QuickHash spelling;
  spelling.add_address(given.getRawLocation()).add_address(record.expression);
  if (given.isDbgAssign() && !given.isKillAddress()) {
    // Which of the value and the memory to use is decided just before instruction selection.
    record.is_home = true;
    spelling.add_address(given.getRawAssignID());
  } else if (given.isKillLocation()) {
    record.status = Status::undefined;
  } else {
    record.is_home = given.isAddressOfVariable();
    for (const llvm::Value *operand : given.location_ops())
      sketch.operands.push_back(value_of(operand));
  }
  record.spelling = spelling.value;
  sketch.add(record, block);
}

bool becomes_code(const llvm::Instruction &instruction) {
  const auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return !llvm::isa<llvm::PHINode, llvm::AllocaInst, llvm::UnreachableInst>(instruction) &&
         !(intrinsic && intrinsic->isAssumeLikeIntrinsic());
}

} // namespace

void sketch_ir(const llvm::Function &function, Sketch &sketch) {
  std::vector<const llvm::BasicBlock *> blocks = sketch.add_blocks<llvm::BasicBlock>(function);
  for (uint32_t block = 0; block < blocks.size(); ++block) {
    for (const llvm::Instruction &instruction : *blocks[block]) {
      if (instruction.DebugMarker)
        for (const llvm::DbgVariableRecord &record :
             llvm::filterDbgVars(instruction.getDbgRecordRange()))
          add_record(record, block, sketch);
      if (becomes_code(instruction))
        sketch.instructions.push_back({instruction.getDebugLoc().get(), block,
                                       llvm::isa<llvm::CallBase>(instruction) &&
                                           !llvm::isa<llvm::IntrinsicInst>(instruction)});
    }
  }

  sketch.merge = [&sketch, blocks = std::move(blocks)](uint32_t block,
                                                       llvm::ArrayRef<Sketch::Value> incoming) {
    for (const llvm::PHINode &phi : blocks[block]->phis())
      if (llvm::all_of(llvm::zip(sketch.graph[block], incoming), [&](const auto &edge) {
            auto [from, value] = edge;
            return value == 0 || value_of(phi.getIncomingValueForBlock(blocks[from])) == value;
          }))
        return value_of(&phi);
    return Sketch::Value{0};
  };
}

} // namespace dwarfcov
