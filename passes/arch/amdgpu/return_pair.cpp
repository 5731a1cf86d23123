// The variant `return-pair`: restores the return address into a free scalar pair, and returns
// through that.
//
//   v_readlane s31, v40, 1             v_readlane s9, v40, 1
//   v_readlane s30, v40, 0        ->   v_readlane s8, v40, 0
//   s_setpc s[30:31]                   s_setpc s[8:9]
//
// No caller can miss s[30:31], since its own call instruction overwrote them. A tail call hands
// them on, so it is left alone.
#include "passes/arch/amdgpu/registers.h"
#include "passes/arch/amdgpu/report.h"
#include "passes/arch/amdgpu/return_address.h"
#include "passes/diagnostics.h"

#include "llvm/CodeGen/LiveRegUnits.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/IR/Function.h"

namespace dwarfcov::amdgpu {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;

struct Restore {
  /// The operands that last define s30 and s31.
  std::array<MachineOperand *, 2> halves{};
  /// The registers that are mentioned between the first of those definitions and the return.
  llvm::LiveRegUnits busy;
};

/// Fails unless the return's block restores both halves, for the return alone.
std::optional<Restore> find_restore(MachineInstr &jump, const llvm::TargetRegisterInfo &registers) {
  Restore restore = {.busy = llvm::LiveRegUnits(registers)};
  restore.busy.accumulate(jump);
  auto halves = parts_of(registers, incoming_pair(registers));
  for (MachineInstr &instruction : llvm::instructionsWithoutDebug(
           std::next(llvm::MachineBasicBlock::reverse_iterator(jump)), jump.getParent()->rend())) {
    restore.busy.accumulate(instruction);
    for (MachineOperand &operand : instruction.operands()) {
      for (auto [half, found] : llvm::zip(halves, restore.halves)) {
        if (found || !operand.isReg() || !registers.regsOverlap(operand.getReg(), half))
          continue;
        if (operand.getReg() != half || !operand.isDef() || operand.isImplicit() ||
            operand.isTied() || instruction.isInlineAsm())
          return std::nullopt;
        found = &operand;
      }
    }
    if (restore.halves[0] && restore.halves[1])
      return restore;
  }
  return std::nullopt;
}

/// Picks the lowest free pair, so as not to raise the function's register count. Whatever is live
/// across the restore is read before the return or by it, or else is callee-saved or reserved.
llvm::MCRegister free_pair(const llvm::MachineFunction &function, llvm::LiveRegUnits busy) {
  const llvm::MachineRegisterInfo &info = function.getRegInfo();
  const llvm::TargetRegisterInfo &registers = *info.getTargetRegisterInfo();
  for (const llvm::MCPhysReg *saved = registers.getCalleeSavedRegs(&function); *saved; ++saved)
    busy.addReg(*saved);
  for (llvm::MCRegister pair : register_class(registers, "SGPR_64"))
    if (busy.available(pair) && !info.isReserved(pair))
      return pair;
  return {};
}

void move_to_free_pair(MachineInstr &jump, const llvm::TargetRegisterInfo &registers) {
  std::optional<Restore> restore = find_restore(jump, registers);
  llvm::MCRegister pair = restore ? free_pair(*jump.getMF(), restore->busy) : llvm::MCRegister();
  if (!pair)
    return;
  for (auto [definition, half] : llvm::zip(restore->halves, parts_of(registers, pair))) {
    definition->setReg(half);
    definition->setIsDead(false);
  }
  // The use of s[30:31] was marked undefined, as they count as callee-saved. This use is real.
  jump.getOperand(0).ChangeToRegister(pair, false, false, /*isKill=*/true);
}

/// This changes only the returns whose address the tracker can follow.
void return_through_free_pairs(llvm::MachineFunction &function, llvm::Pass & /*pass*/) {
  const llvm::TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  for (const Return &exit : follow_return_address(function).returns)
    if (exit.is_proven && !exit.instruction->isCall() &&
        exit.instruction->getOperand(0).getReg() == incoming_pair(registers))
      move_to_free_pair(*exit.instruction, registers);
}

/// Fails the compile unless each return through another pair provably jumps to the incoming
/// address.
void prove_moved_returns(llvm::MachineFunction &function, llvm::Pass & /*pass*/) {
  llvm::MCRegister incoming = incoming_pair(*function.getSubtarget().getRegisterInfo());
  for (const Return &exit : follow_return_address(function).returns)
    if (!exit.is_proven && !exit.instruction->isCall() &&
        exit.instruction->getOperand(0).getReg() != incoming)
      fail(function.getFunction().getContext(),
           "'" + function.getName() + "' returns through " + exit.through +
               ", which is not proven to hold its return address");
}

template <auto Run> using Register = llvm::RegisterPass<SimplePass<Run>>;
const Register<return_through_free_pairs> moving("dwarfcov-return-pair",
                                                 "Return through a free scalar pair");
const Register<prove_moved_returns> proving("dwarfcov-prove-returns",
                                            "Prove where each return jumps");

struct ReturnPair final : CodeVariant {
  void add_passes(Pipeline &pipeline) const override {
    // The epilogue exists by then, but waits and hazards are not yet worked out, and callers have
    // not been told what the function overwrites.
    pipeline.insert_after("postrapseudos", moving.getTypeInfo());
    pipeline.insert_after(last_pass_to_add_code, proving.getTypeInfo());
  }
};

const CodeVariants::Add<ReturnPair> variant("return-pair", "");

} // namespace
} // namespace dwarfcov::amdgpu
