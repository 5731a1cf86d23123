// Tells which pass of clang's back end made a reading wrong. Each known fault is undone, and a pass
// is named only if the variable then reads right:
//
//   the frame is whole, as between prologue and epilogue   ->  prologepilog
//   the spill slot that a computation starts from is read  ->  livedebugvalues
//   an entry value is what its register really held        ->  asm-printer, which writes call sites
#pragma once

#include "verify/judge/observation.h"

namespace dwarfcov::verify {

/// What the registers of one call held earlier.
class CallHistory {
public:
  using Registers = llvm::SmallVector<std::pair<unsigned, std::optional<Register>>, 2>;

  /// Must be called at each instruction of the call.
  void update(const Function &function, Frame &frame, bool in_epilogue);

  /// Returns the pass, or null. `is_right` says whether a reading would have been right.
  const char *find_pass(const Observation::View &view, Frame &frame, const DebugInfo &info,
                        llvm::function_ref<bool(const Reading &)> is_right) const;

private:
  Registers at_entry;
  /// The stack pointer and the frame base, at the last instruction outside an epilogue.
  Registers in_body;
};

} // namespace dwarfcov::verify
