#include "passes/amdgpu/return_pair.h"

#include "passes/amdgpu/registers.h"
#include "passes/amdgpu/return_address.h"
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
  /// What is mentioned from the first of them to the return.
  llvm::LiveRegUnits busy;
};

/// Fails unless the return's block restores both halves, for the return alone.
std::optional<Restore> find_restore(MachineInstr &jump, const llvm::TargetRegisterInfo &registers) {
  Restore restore = {.busy = llvm::LiveRegUnits(registers)};
  restore.busy.accumulate(jump);
  auto halves = parts_of(registers, fixed_pair(registers));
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

/// The lowest, so as not to raise the function's register count. Whatever is live across the
/// restore is read before the return or by it, or else is callee-saved or reserved.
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

bool move_to_free_pair(MachineInstr &jump, const llvm::TargetRegisterInfo &registers) {
  std::optional<Restore> restore = find_restore(jump, registers);
  llvm::MCRegister pair = restore ? free_pair(*jump.getMF(), restore->busy) : llvm::MCRegister();
  if (!pair)
    return false;
  for (auto [definition, half] : llvm::zip(restore->halves, parts_of(registers, pair))) {
    definition->setReg(half);
    definition->setIsDead(false);
  }
  // The fixed pair's use is marked undefined, because it counts as callee-saved. This one is real.
  jump.getOperand(0).ChangeToRegister(pair, false, false, /*isKill=*/true);
  return true;
}

} // namespace

bool return_through_free_pairs(llvm::MachineFunction &function, Target &target) {
  bool changed = false;
  for (const Return &exit : follow_return_address(function, target).returns)
    if (exit.is_proven && !exit.instruction->isCall() &&
        exit.instruction->getOperand(0).getReg() == fixed_pair(target.registers))
      changed |= move_to_free_pair(*exit.instruction, target.registers);
  return changed;
}

void prove_moved_returns(llvm::MachineFunction &function, Target &target) {
  for (const Return &exit : follow_return_address(function, target).returns)
    if (!exit.is_proven && !exit.instruction->isCall() &&
        exit.instruction->getOperand(0).getReg() != fixed_pair(target.registers))
      fail(function.getFunction().getContext(),
           "'" + function.getName() + "' returns through " + exit.through +
               ", which is not proven to hold its return address");
}

} // namespace dwarfcov::amdgpu
