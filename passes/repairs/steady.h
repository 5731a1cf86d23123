// A variable is steady if all its records in the IR say the same. Most inlined parameters are.
//
// The back end empties a record whose value no instruction still needs. For a steady variable we
// know what that record said, and the value may well be somewhere:
//
//   id = w0 ... id = nothing             ->   the first assignment stands
//   key = w0 ... inlined id = nothing    ->   id = what w0 held, if both name one argument
#pragma once

#include "passes/variables/assignments.h"

namespace llvm {
class DbgVariableRecord;
} // namespace llvm

namespace dwarfcov {

class SteadyVariables {
public:
  SteadyVariables(const Machine &machine, const Variables &variables);

  /// What all records of `variable` say, or null if it is not steady.
  const llvm::DbgVariableRecord *record_of(Variable variable) const;

private:
  const Variables &variables;
  llvm::DenseMap<llvm::DebugVariable, const llvm::DbgVariableRecord *> records;
};

void restore_emptied_records(const Machine &machine, const Variables &variables,
                             const SteadyVariables &steady, Assignments &assignments);

} // namespace dwarfcov
