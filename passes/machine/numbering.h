// Value numbering, which finds the term that every cell holds at every step.
//
// We put the cells in SSA form, then number the values optimistically: a loop is first assumed to
// change nothing, and the numbering is repeated until it is stable. Cells that are equal on every
// edge into a join, or differ by the same constant, stay so after it:
//
//   x0 = a, slot = a + 4   |   x0 = b, slot = b + 4   ->   x0 = phi, slot = phi + 4
//
// A term stands for the latest time its definition ran. No cell keeps a term around a loop that
// defines it, because the loop's header renames whatever differs between its edges.
#pragma once

#include "passes/machine/effects.h"

namespace dwarfcov {

class Numbering {
public:
  Numbering(const FlowGraph &graph, const Cells &cells, const Effects &effects, Values &values);

  Term at_entry(Cell cell) const { return terms[cell]; }
  Term after_effect(unsigned index) const { return terms[name_of_effect(index)]; }
  Term at_end(NodeId node, Cell cell) const { return terms[names_at_end(node)[cell]]; }
  /// What a frame register holds between the prologue and the epilogue.
  Term in_body(Cell base) const;

  /// A cell that is written on some path to a join. Any other is as the predecessors left it.
  struct Phi {
    Cell cell;
    unsigned name;
    bool is_settled = false;
  };
  llvm::ArrayRef<Phi> phis(NodeId node) const { return phis_by_node[node]; }
  Term at_start(const Phi &phi) const { return terms[phi.name]; }

private:
  /// Names are the cells on entry, then the effects, then the phis.
  using Name = unsigned;
  struct Join;

  Name name_of_effect(unsigned index) const { return cells.size() + index; }
  llvm::ArrayRef<Name> names_at_end(NodeId node) const {
    return llvm::ArrayRef(end_names).slice(size_t(node) * cells.size(), cells.size());
  }

  void place_phis(NodeId id);
  void build_ssa();
  bool number_phis(NodeId id, unsigned round);
  Term merge(const Join &join, llvm::ArrayRef<Join> earlier);
  Term evaluate(unsigned index);
  Term opaque(Name name);

  const FlowGraph &graph;
  const Cells &cells;
  const Effects &effects;
  Values &values;
  std::vector<Name> end_names;
  std::vector<std::pair<Name, Name>> effect_inputs;
  std::vector<std::vector<Phi>> phis_by_node;
  std::vector<Term> terms;
  std::vector<Value> own_values;
};

} // namespace dwarfcov
