// Carries references to instructions through the tail duplication before register allocation.
//
// On x86 a record names the instruction that computes its value. A copy of that instruction has no
// name, so its value is lost, or an older one shows. An interpreter's computed `goto` is copied
// into every handler, and takes the interpreter's state with it.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov {

bool has_computed_goto(const llvm::Function &function);

struct NamedRegister {
  llvm::Register reg;
  /// The memory of a deleted record is reused, so its address alone proves nothing.
  const llvm::DILocalVariable *variable;
  const llvm::MachineBasicBlock *block;
};
using NamedRegisters =
    llvm::DenseMap<const llvm::MachineInstr *, llvm::SmallVector<NamedRegister, 1>>;

/// The pass updates records that name registers. So the shadows' records name
/// registers from the first of these calls to the second.
NamedRegisters name_registers(llvm::MachineFunction &function);
void name_instructions(llvm::MachineFunction &function, const NamedRegisters &named);

} // namespace dwarfcov
