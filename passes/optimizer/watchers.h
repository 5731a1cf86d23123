// Has our checks run around the optimizer's passes that are known to leave wrong records.
#pragma once

#include "passes/optimizer/corrections.h"

#include "llvm/IR/PassInstrumentation.h"

namespace dwarfcov {

/// `pass` is named as -print-after spells it.
using PassFaultListener =
    std::function<void(llvm::StringRef pass, const llvm::DILocalVariable &, Fault)>;

/// Whether `best` will read shadows in this function.
bool can_have_shadows(const llvm::Function &function);

void add_watchers(llvm::PassInstrumentationCallbacks &callbacks, PassFaultListener listener);

} // namespace dwarfcov
