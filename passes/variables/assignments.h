// What a function's debug records say, in the one shape that all our trackers start from.
#pragma once

#include "passes/machine/machine.h"
#include "passes/variables/code_history.h"
#include "passes/variables/form.h"
#include "passes/variables/variables.h"

namespace dwarfcov {

struct Assignment {
  struct Operand {
    Term term;
    /// The cell that the record names. It is `none` for the address of a stack object, and for a
    /// value that no cell holds at this point.
    Cell cell = none;
    /// The other cells that hold the operand, because it was copied before the record.
    llvm::SmallVector<Cell, 2> copies = {};
  };

  /// The assignment takes effect just before this step.
  Step step;
  Variable variable;
  /// The form is `none` if the variable's value is not known from here on.
  FormId form = none;
  llvm::SmallVector<Operand, 1> operands;
  /// Whether this repeats an earlier assignment whose operands have only now been computed.
  bool is_repeat = false;
};

struct Assignments {
  llvm::ArrayRef<Assignment> in(const Node &node) const;

  Pool<Form> forms;
  /// The assignments are sorted by step.
  std::vector<Assignment> all;
  /// The variables whose assignments take the place of one stack address for their whole scope.
  llvm::DenseSet<llvm::DebugVariable> tracked_homes;
};

/// Whether the record is of a kind that our trackers cannot follow, and take for an empty one.
bool is_beyond_trackers(const llvm::MachineInstr &record, Target &target);

Assignments read_assignments(Machine &machine, Variables &variables, const CodeHistory &history);

} // namespace dwarfcov
