// Gives access to a manager's list of passes, which is a protected member.
#pragma once

#include "llvm/IR/LegacyPassManagers.h"

namespace dwarfcov {

struct PassList : llvm::PMDataManager {
  static llvm::SmallVectorImpl<llvm::Pass *> &of(llvm::PMDataManager &manager) {
    return manager.*&PassList::PassVector;
  }
};

} // namespace dwarfcov
