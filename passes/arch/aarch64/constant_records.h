// Keeps the variables that a materialized constant describes when its instruction is deleted.
//
//   %1 = MOVi32imm 2098176
//   DBG_VALUE %1, "mask"        ->   DBG_VALUE 2098176, "mask"
#pragma once

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov::aarch64 {

class ConstantRecords {
public:
  /// Deletes `definition`, whose result is `value` and has no uses left but debug records.
  void erase(llvm::MachineInstr &definition, uint64_t value);

  /// Call this once at the end. A reference to an instruction is on no use list, so finding them
  /// takes a walk over the function.
  void rewrite_references(llvm::MachineFunction &function) const;

private:
  llvm::DenseMap<unsigned, uint64_t> by_instruction_number;
};

} // namespace dwarfcov::aarch64
