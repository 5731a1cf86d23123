// What a function's debug records said in the IR, which the repairs take as the truth. One walk
// over the IR collects it for all of them.
#pragma once

#include "passes/machine/machine.h"
#include "passes/variables/shadows.h"
#include "passes/variables/variables.h"

#include "llvm/IR/DebugProgramInstruction.h"

namespace dwarfcov {

class IrRecords {
public:
  struct Summary {
    /// What all records of this fragment say: null if they differ, and unset if there are none.
    std::optional<const llvm::DbgVariableRecord *> single_record;
    /// A record gives this fragment a wider value, but lacks the shift that selects its bits.
    bool is_miscut = false;
    /// These two hold if they are true of every record of the variable, and are only kept in the
    /// summary of the whole variable.
    bool is_zero_extended = true;
    bool is_never_in_memory = true;
  };

  explicit IrRecords(const Machine &machine);

  /// Returns null if the IR has no record of this fragment.
  const Summary *of(const llvm::DebugVariable &fragment) const;
  Summary of_whole(const VariableInfo &variable) const;
  /// What all records of `variable` say, or null if it is not a single-value variable.
  const llvm::DbgVariableRecord *single_record_of(const VariableInfo &variable) const;

  /// The instances of source variables that have a shadow.
  llvm::DenseSet<VariableInstance> shadowed;

private:
  void add(const llvm::DbgVariableRecord &record, std::optional<llvm::DebugVariable> &last_wide);

  /// On a GPU, an empty record may mean that the threads of a wave disagree.
  const bool may_diverge;
  VariableMap<Summary> summaries;
};

} // namespace dwarfcov
