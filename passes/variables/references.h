// Resolves the operands of DBG_INSTR_REF, which x86-64 uses in place of registers.
//
// A reference names the result of a numbered instruction, or what a register held at a DBG_PHI,
// perhaps through a chain of substitutions that later passes left behind.
#pragma once

#include "passes/machine/machine.h"

namespace dwarfcov {

struct Referent {
  Term term;
  unsigned bits = 0;
  /// Where and when the value first appears.
  Cell cell = none;
  Step step = 0;
};

/// The result at the end of a chain of substitutions, and which of its bits are meant.
struct Substitute {
  unsigned number;
  unsigned operand;
  unsigned bits;
  unsigned shift;
};

/// The function's substitutions must be sorted, as making its `References` leaves them.
Substitute substitute(const Machine &machine, const llvm::MachineOperand &reference);

class References {
public:
  explicit References(Machine &machine);

  /// Returns nothing if the instruction that `reference` names is gone.
  std::optional<Referent> resolve(const llvm::MachineOperand &reference, const Cursor &cursor);

private:
  void add_referents(Step step, const Cursor &after);

  Machine &machine;
  llvm::DenseMap<std::pair<unsigned, unsigned>, Referent> referents;
};

} // namespace dwarfcov
