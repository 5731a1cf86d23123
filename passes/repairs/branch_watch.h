// Restates the variables whose records are spoiled by a pass that merges, copies or drops blocks.
//
// Tail merging keeps the records of one tail, and so applies them to the other path too. An empty
// block goes with its records, and a reference to a merged or copied instruction names the wrong
// value or none:
//
//   A: v = 1; call f      B: v = 2; call f      ->      A, B: v = 1; call f
//
// We track the variables before the pass. Where a record has changed afterwards, an amendment gives
// its variable the location that it had on all the old paths, or else none.
#pragma once

#include "passes/repairs/code_match.h"
#include "passes/trackers/value_tracker.h"

namespace dwarfcov {

class BranchWatch {
public:
  /// Call this after registers are allocated and the frame is laid out. It returns null if the
  /// function has nothing to spoil, or if its blocks times its cells are past `size_limit`.
  static std::unique_ptr<BranchWatch> start(llvm::MachineFunction &function, Target &target,
                                            CodeHistory &history, unsigned size_limit);

  /// Call this after the pass.
  void amend();

  const llvm::MachineFunction &function() const { return machine.function; }

private:
  class Amender;

  /// The variable of a record, or else the number by which references name the instruction.
  struct Subject {
    Variable variable = none;
    unsigned number = 0;
  };
  Subject subject_at(const llvm::MachineInstr &instruction) const;

  BranchWatch(llvm::MachineFunction &function, CodeHistory &history,
              std::unique_ptr<CodeSnapshot> code, Cells cells, Target &target);

  CodeHistory &history;
  const std::unique_ptr<CodeSnapshot> code;
  Cells cells;
  Machine machine;
  Variables variables;
  Assignments assignments;
  /// The variables that have any assignment.
  VariableMap<Variable> tracked;
  /// The subject of each old step, and all their numbers.
  std::vector<Subject> subjects;
  llvm::DenseSet<unsigned> numbers;
};

/// Some late passes take a register for live if a record reads it, and then choose other code. So
/// call this once copy propagation, which must see them, has had its turn.
void hide_reads_of_amendments(llvm::MachineFunction &function);

} // namespace dwarfcov
