// What earlier points of the back end know about a function and later passes destroy.
//
// The hooks that take these notes change nothing, so that `stock` stays the compiler as shipped
// when one compile forks into several variants.
#pragma once

#include "llvm/ADT/DenseMap.h"

namespace llvm {
class MachineInstr;
} // namespace llvm

namespace dwarfcov {

struct Notes {
  /// For a record, the branch or call into whose delay slot an instruction was moved past it.
  llvm::DenseMap<const llvm::MachineInstr *, const llvm::MachineInstr *> delay_slot_passed;
};

} // namespace dwarfcov
