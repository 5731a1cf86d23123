// Hashes IR and machine code in a way that debug info cannot affect.
#include "passes/audit/code_trace.h"

#include "passes/audit/quick_hash.h"
#include "passes/llvm_versions.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/StructuralHash.h"
#include "llvm/Support/xxhash.h"

namespace dwarfcov {
namespace {

using llvm::MachineOperand;

/// Debug records use up numbers of registers, so registers and blocks count in order of appearance.
class MachineHasher {
public:
  uint64_t hash_of(const llvm::MachineFunction &function) {
    for (const llvm::MachineBasicBlock &block : function)
      blocks.try_emplace(&block, blocks.size() + 1);
    for (const llvm::MachineBasicBlock &block : function) {
      hash.add(block.getAlignment().value());
      for (const llvm::MachineInstr &instruction : block.instrs()) {
        // -g asks for frame information even where nothing else does.
        if (instruction.isDebugInstr() || instruction.isCFIInstruction() || instruction.isBundle())
          continue;
        hash.add(instruction.getOpcode());
        for (const MachineOperand &operand : instruction.operands())
          hash.add(operand.getType()).add(value_of(operand));
      }
    }
    // Shrink-wrapping changes no instruction, but sets the points where the prologue will go.
    for (const auto &points : save_and_restore_points(function.getFrameInfo())) {
      uint64_t sum = 0;
      for (const llvm::MachineBasicBlock *block : points)
        sum += blocks.lookup(block);
      hash.add(sum);
    }
    return hash.value;
  }

private:
  uint64_t value_of(const MachineOperand &operand) {
    if (operand.isReg())
      return uint64_t{operand.getSubReg()} << 33 |
             (operand.getReg().isVirtual()
                  ? uint64_t{1} << 32 |
                        registers.try_emplace(operand.getReg(), registers.size()).first->second
                  : operand.getReg().id());
    if (operand.isImm())
      return operand.getImm();
    if (operand.isFPImm())
      return operand.getFPImm()->getValueAPF().bitcastToAPInt().getLimitedValue();
    if (operand.isMBB())
      return blocks.lookup(operand.getMBB());
    if (operand.isFI() || operand.isCPI() || operand.isJTI())
      return operand.getIndex();
    if (operand.isGlobal())
      return llvm::xxh3_64bits(operand.getGlobal()->getName()) + operand.getOffset();
    return operand.isSymbol() ? llvm::xxh3_64bits(operand.getSymbolName()) : 0;
  }

  QuickHash hash;
  llvm::DenseMap<const llvm::MachineBasicBlock *, uint32_t> blocks;
  llvm::DenseMap<llvm::Register, uint32_t> registers;
};

} // namespace

void CodeTrace::update(const PassRun &run) {
  auto [number, is_new] = pass_numbers.try_emplace(run.pass, passes.size());
  if (is_new)
    passes.push_back(number->getKey());
  Function &function = functions[run.function.getName().str()];
  function.passes.push_back(number->second);
  if (!run.machine && !run.changed)
    return;
  uint64_t hash = run.machine ? MachineHasher().hash_of(*run.machine)
                              : llvm::StructuralHash(run.function, /*DetailedHash=*/true);
  if (function.changes.empty() || function.changes.back().hash != hash)
    function.changes.push_back({static_cast<uint32_t>(function.passes.size() - 1), hash, ++time});
}

void CodeTrace::write(llvm::json::OStream &out) const {
  out.object([&] {
    out.attribute("passes", passes);
    out.attributeArray("functions", [&] {
      for (const auto &[name, function] : functions) {
        llvm::json::Array changes;
        for (const Change &change : function.changes)
          changes.push_back(llvm::json::Object{
              {"step", change.step}, {"hash", std::to_string(change.hash)}, {"time", change.time}});
        out.value(llvm::json::Object{
            {"name", name}, {"steps", function.passes}, {"changes", std::move(changes)}});
      }
    });
  });
}

} // namespace dwarfcov
