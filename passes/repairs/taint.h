// Marks the values that a late pass has changed in width, and all that are computed from them.
#pragma once

#include "passes/machine/machine.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov {

/// A set of values whose upper half is not what the IR computed.
class Taint {
public:
  explicit Taint(const Machine &machine) : machine(machine), is_tainted(machine.values.size()) {}

  bool has(Term term) const { return is_tainted[term.value]; }

  bool add(Term term) {
    if (term.is_constant() || has(term))
      return false;
    is_tainted[term.value] = true;
    return true;
  }

  /// Adds all values that are computed from those in the set, except the ones in `exact`.
  void spread(const llvm::DenseSet<Value> &exact = {}) {
    for (bool changed = true; changed;) {
      changed = false;
      for (Value value : llvm::seq<Value>(is_tainted.size())) {
        const Definition &definition = machine.values[value];
        if (!exact.contains(value) && !drops_upper_half(definition) &&
            (has(definition.left) || has(definition.right)))
          changed |= add({value});
      }
      for (NodeId node : machine.graph.order)
        for (const Numbering::Phi &phi : machine.numbering.phis(node))
          for (NodeId from : machine.graph.nodes[node].predecessors)
            if (has(machine.numbering.at_end(from, phi.cell)) &&
                !exact.contains(machine.numbering.at_start(phi).value))
              changed |= add(machine.numbering.at_start(phi));
    }
  }

private:
  static bool drops_upper_half(const Definition &definition) {
    return definition.kind == Definition::Kind::extension ||
           (definition.kind == Definition::Kind::binary &&
            definition.opcode == llvm::dwarf::DW_OP_and && definition.right.is_constant() &&
            llvm::isUInt<32>(definition.right.offset));
  }

  const Machine &machine;
  std::vector<bool> is_tainted;
};

} // namespace dwarfcov
