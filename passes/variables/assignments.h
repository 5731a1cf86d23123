// What a function's debug records say, in the one shape that all our trackers start from.
#pragma once

#include "passes/machine/machine.h"
#include "passes/variables/form.h"
#include "passes/variables/variables.h"

namespace dwarfcov {

struct Notes;

struct Assignment {
  struct Operand {
    Term term;
    /// Where the record says it is. `none` for the address of a stack object, and for a value
    /// that no cell holds at this point.
    Cell cell = none;
    /// The other cells that hold it, because it was copied before the record.
    llvm::SmallVector<Cell, 2> copies = {};
  };

  /// It takes effect just before this step.
  Step step;
  Variable variable;
  /// `none` if the variable's value is not known from here on.
  FormId form = none;
  llvm::SmallVector<Operand, 1> operands;
  /// It repeats an earlier assignment whose operands have only now been computed.
  bool is_repeat = false;
};

struct Assignments {
  llvm::ArrayRef<Assignment> in(const Node &node) const;

  Pool<Form> forms;
  /// By step.
  std::vector<Assignment> all;
};

Assignments read_assignments(Machine &machine, Variables &variables, const Notes &notes);

} // namespace dwarfcov
