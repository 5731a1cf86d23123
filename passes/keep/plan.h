// Chooses where to save each value that a backtrace needs, and in which slot.
#pragma once

#include "llvm/IR/Function.h"

namespace dwarfcov::keep {

struct Backup {
  llvm::Value *value;
  /// The value is saved just before this.
  llvm::Instruction *place;
  unsigned slot;
};

std::vector<Backup> plan_backups(llvm::Function &function);

} // namespace dwarfcov::keep
