// The targets' own headers are not installed, so we know their instructions by name.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

namespace dwarfcov {

inline llvm::StringRef opcode_name(const llvm::MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

} // namespace dwarfcov
