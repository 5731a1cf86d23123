// One subtarget as the analyses see it: the table of its architecture by opcode number, and how its
// registers nest.
#pragma once

#include "passes/machine/architecture.h"

#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace dwarfcov {

class Target {
public:
  explicit Target(const llvm::TargetSubtargetInfo &subtarget);

  const Semantics *semantics(unsigned opcode) const { return by_opcode.lookup(opcode); }
  RegisterShape shape(llvm::MCRegister reg);
  /// Whether `reg` is a register that DWARF has a number for, or the low part of one. On ARM, S0 is
  /// the low half of D0, but S1 takes a shift.
  bool starts_dwarf_register(llvm::MCRegister reg) const;

  const std::unique_ptr<const Architecture> architecture;
  const llvm::TargetRegisterInfo &registers;
  llvm::MCRegister stack_pointer;
  unsigned word_bits = 0;

private:
  llvm::MCRegister lowest_part(llvm::MCRegister reg) const;

  const llvm::TargetRegisterClass *integer_class = nullptr;
  llvm::DenseMap<unsigned, const Semantics *> by_opcode;
  llvm::DenseMap<unsigned, RegisterShape> shapes;
};

} // namespace dwarfcov
