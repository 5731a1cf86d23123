// Tells whether a register still holds what it held at some place, after passes have moved,
// renamed or deleted instructions: it does if the same instruction of the block last wrote it.
#pragma once

#include "passes/arch/amdgpu/moves.h"
#include "passes/arch/amdgpu/registers.h"

#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace dwarfcov::amdgpu {

/// The last writer of each 32-bit register, which is null if the value comes into the block.
using Writers = llvm::SmallVector<const llvm::MachineInstr *, 2>;

class LastWriters {
public:
  explicit LastWriters(const llvm::MachineBasicBlock &block)
      : registers(*block.getParent()->getSubtarget().getRegisterInfo()) {}

  /// Bundles come and go, so call this with each of their members.
  void advance(const llvm::MachineInstr &instruction) {
    if (instruction.isMetaInstruction() || instruction.isBundle())
      return;
    // A move may also list the whole tuple that it writes a part of.
    bool is_move = !moves_of(instruction).empty();
    for (const llvm::MachineOperand &result : instruction.all_defs())
      if (!is_move || !result.isImplicit())
        for (llvm::MCRegister part : parts_of(registers, result.getReg()))
          writers[part] = &instruction;
  }

  Writers of(llvm::ArrayRef<llvm::MCRegister> parts) const {
    return llvm::to_vector<2>(
        llvm::map_range(parts, [&](llvm::MCRegister part) { return writers.lookup(part); }));
  }

  Writers of(const llvm::MachineInstr &record) const {
    Writers result;
    for (const llvm::MachineOperand &operand : record.debug_operands())
      if (operand.isReg() && operand.getReg())
        result.append(of(parts_of(registers, operand.getReg())));
    return result;
  }

private:
  const llvm::TargetRegisterInfo &registers;
  llvm::DenseMap<llvm::MCRegister, const llvm::MachineInstr *> writers;
};

} // namespace dwarfcov::amdgpu
