// Has our checks run around the optimizer's passes that are known to leave wrong records.
#pragma once

#include "passes/optimizer/corrections.h"

#include "llvm/IR/PassInstrumentation.h"

namespace dwarfcov {

/// What a compile does about the faults that we find. `best` corrects them. For `explain` we only
/// tell of them, so that it follows the records of the compiler as shipped.
struct FaultHandler {
  bool (*is_correcting)();
  /// This is null if nobody listens. `pass` is named as -print-after spells it.
  void (*listener)(llvm::StringRef pass, const llvm::DILocalVariable &, Fault);

  bool is_wanted() const { return listener || is_correcting(); }

  template <class Findings> void handle(llvm::StringRef pass, Findings &&findings) const {
    if (listener)
      findings.report([&](const llvm::DILocalVariable &variable, Fault fault) {
        listener(pass, variable, fault);
      });
    if (is_correcting())
      std::forward<Findings>(findings).apply();
  }
};

bool can_have_shadows(const llvm::Triple &triple);
/// Whether `best` will read shadows in this function.
bool can_have_shadows(const llvm::Function &function);

void add_watchers(llvm::PassInstrumentationCallbacks &callbacks, FaultHandler handler);

} // namespace dwarfcov
