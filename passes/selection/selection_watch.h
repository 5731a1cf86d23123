// Gives back the records that instruction selection empties, and moves those that it puts too
// early.
//
// Before selection, each record gets a number in its source position, and each value that records
// are computed from gets a probe: a record right after its definition, where it is least likely to
// be lost. Afterwards the probes tell which machine value each IR value has become:
//
//   %p = gep %base, 8       x = %p        ->      x = nothing        the sum is part of a load
//   probe = %base                                 probe = rdi        so the shadow of x is rdi + 8
//
// The numbers and the probes are then removed, so that no other pass sees them.
#pragma once

#include "passes/optimizer/formulas.h"

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov {

class SelectionWatch {
public:
  /// Call these just before and just after instruction selection.
  explicit SelectionWatch(llvm::Function &function);
  void correct(llvm::MachineFunction &code) &&;

private:
  class Corrector;

  struct Numbered {
    Record *record;
    llvm::DebugLoc original;
    const llvm::DILocation *position;
    /// How many calls of its block precede it.
    unsigned calls_before;
    bool is_probe;
  };

  void add_probes(FormulaId id, unsigned depth);
  void number(Record &record, unsigned calls_before, bool is_probe);

  llvm::Function &function;
  Formulas formulas;
  std::vector<Numbered> numbered;
  llvm::DenseMap<FormulaId, unsigned> probed_depths;
};

} // namespace dwarfcov
