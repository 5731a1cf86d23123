// Resolves the operands of DBG_INSTR_REF, which x86-64 uses in place of registers.
//
// A reference names the result of a numbered instruction, or what a register held at a DBG_PHI,
// perhaps through a chain of substitutions that later passes left behind.
#pragma once

#include "passes/machine/machine.h"
#include "passes/variables/code_history.h"

namespace dwarfcov {

struct Referent {
  Term term;
  unsigned bits = 0;
  /// Where and when the value first appears.
  Cell cell = none;
  Step step = 0;
};

class References {
public:
  References(Machine &machine, const CodeHistory &history);

  /// Returns nothing if the instruction that `reference` names is gone.
  std::optional<Referent> resolve(const llvm::MachineOperand &reference, const Cursor &cursor);

private:
  void add_referents(Step step, const Cursor &after);

  Machine &machine;
  const CodeHistory &history;
  llvm::DenseMap<std::pair<unsigned, unsigned>, Referent> referents;
};

} // namespace dwarfcov
