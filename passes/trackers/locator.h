// Finds a way to show a term, given what the cells hold. In order of preference:
//
//   a constant                            5
//   a cell that holds it                  rbx                    the one that keeps it longest
//   a cell at a known distance            rbx - 4
//   its definition, from its operands     (rbx & 255) + [rsp + 8]
//   a later result, undone                rax - rcx              after `add rax, rcx`
//   what a branch has found it to equal   0                      after `test eax, eax; jne`
//   a copy in the program's memory        [rdi + 4]              after `mov eax, [rdi + 4]`
//   any of these from an entry value      entry_value(rdi) + 4
#pragma once

#include "passes/machine/equalities.h"
#include "passes/machine/memory.h"
#include "passes/trackers/location.h"

namespace dwarfcov {

class Locator {
public:
  /// All values must exist before the locator is made.
  Locator(const Machine &machine, MemoryCopies copies);

  struct Query {
    const Cursor &cursor;
    Step step;
    /// If there are any, the location must hold while the step, which is a call, runs.
    llvm::ArrayRef<Cell> avoided;
    /// Of equally good cells this one is chosen, since staying in it saves a location list entry.
    Cell preferred = none;
    bool may_use_entry_value = false;
    /// If this is false, `push` reads no cell.
    bool may_compute = true;
  };

  /// Makes `location` name a cell that holds exactly `term`, or else its entry value.
  bool place(Location &location, Term term, unsigned bits, const Query &query) const;
  /// Pushes a value whose low `bits` are those of `term`, in at most `effort` steps.
  bool push(Location &location, Term term, unsigned bits, const Query &query, int effort) const;

  /// No node of a higher rank can show `term`.
  unsigned last_rank(Term term) const { return last_ranks[machine.values.core(term)]; }

private:
  struct Search;

  void find_lifetimes();
  void find_last_ranks();
  /// The first step from `step` on, in layout order, that ends what `cell` holds.
  Step end_of_life(Cell cell, Step step) const;
  Cell best_holder(Term term, unsigned bits, const Query &query, bool must_be_exact) const;
  /// The register that `value` arrived in, if a debugger can ask the caller for it.
  Cell entry_register(Value value) const;

  const Machine &machine;
  const MemoryCopies copies;
  const Equalities equalities;
  std::vector<std::vector<Step>> changes;
  std::vector<unsigned> last_ranks;
  /// For each core, the results held in some cell from which it may be computed back.
  llvm::DenseMap<Value, llvm::SmallVector<Value, 2>> results;
};

} // namespace dwarfcov
