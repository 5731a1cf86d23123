// Builds SSA form over the cells, and evaluates effects and phis until nothing changes.
#include "passes/machine/numbering.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/BinaryFormat/Dwarf.h"

#include <numeric>

namespace dwarfcov {
namespace {

/// After so many rounds, a phi that still changes is given a value of its own for good.
constexpr unsigned optimistic_rounds = 10;

} // namespace

/// A phi, with the terms that arrive over the edges seen so far.
struct Numbering::Join {
  Phi *phi;
  llvm::SmallVector<Term, 2> incoming;
  /// The fewest bits that any incoming term was extended from.
  unsigned narrow_bits;
  /// Joins that agree in any bits have the same signature.
  size_t signature = 0;
};

Numbering::Numbering(const FlowGraph &graph, const Cells &cells, const Effects &effects,
                     Values &values)
    : graph(graph), cells(cells), effects(effects), values(values),
      end_names(graph.nodes.size() * cells.size()), effect_inputs(effects.all.size()),
      phis_by_node(graph.nodes.size()), terms(cells.size() + effects.all.size()) {
  build_ssa();
  own_values.resize(terms.size());
  for (Cell cell : llvm::seq(cells.size()))
    terms[cell] = opaque(cell);

  // Effects are functions of what precedes them, so everything is stable once the phis are.
  for (unsigned round = 0, changed = true; changed; ++round) {
    changed = false;
    for (NodeId id : graph.order) {
      const Node &node = graph.nodes[id];
      changed |= number_phis(id, round) && !graph.loops.empty();
      for (unsigned index : effects.indices(node.begin, node.end))
        terms[name_of_effect(index)] = evaluate(index);
    }
  }
}

Term Numbering::in_body(Cell base) const {
  auto effect = effects.end_of_prologue.find(base);
  return effect == effects.end_of_prologue.end() ? at_entry(base) : after_effect(effect->second);
}

void Numbering::place_phis(NodeId id) {
  const Node &node = graph.nodes[id];
  llvm::BitVector differs(cells.size());
  llvm::ArrayRef<Name> first = names_at_end(node.predecessors[0]);
  for (NodeId predecessor : llvm::drop_begin(node.predecessors))
    if (graph.nodes[predecessor].rank < node.rank)
      for (auto [cell, name] : llvm::enumerate(names_at_end(predecessor)))
        if (name != first[cell])
          differs.set(cell);
  if (node.loop != none) {
    const Loop &loop = graph.loops[node.loop];
    if (loop.has_side_entry)
      differs.set();
    for (NodeId member : loop.nodes)
      for (unsigned index : effects.indices(graph.nodes[member].begin, graph.nodes[member].end))
        differs.set(effects.all[index].cell);
  }
  for (Cell cell : differs.set_bits()) {
    phis_by_node[id].push_back({cell, Name(terms.size())});
    terms.emplace_back();
  }
}

void Numbering::build_ssa() {
  for (NodeId id : graph.order) {
    const Node &node = graph.nodes[id];
    Name *names = &end_names[size_t(id) * cells.size()];
    if (node.predecessors.empty())
      std::iota(names, names + cells.size(), 0);
    else
      llvm::copy(names_at_end(node.predecessors[0]), names);
    if (node.predecessors.size() > 1)
      place_phis(id);
    for (const Phi &phi : phis_by_node[id])
      names[phi.cell] = phi.name;

    auto read = [&](Input input) { return input.cell == none ? none : names[input.cell]; };
    for (unsigned index : effects.indices(node.begin, node.end)) {
      const Effect &effect = effects.all[index];
      effect_inputs[index] = {read(effect.left), read(effect.right)};
      names[effect.cell] = name_of_effect(index);
    }
  }
}

Term Numbering::opaque(Name name) {
  if (!own_values[name])
    own_values[name] = values.opaque().value;
  return {own_values[name]};
}

Term Numbering::evaluate(unsigned index) {
  const Effect &effect = effects.all[index];
  Name name = name_of_effect(index);
  auto read = [&](Name source, Input input) {
    Term term = source == none ? Term() : terms[source];
    return input.bits ? values.extend(term, input.bits, input.upper) : term;
  };
  Term left = read(effect_inputs[index].first, effect.left);
  Term right = read(effect_inputs[index].second, effect.right);

  Term result;
  switch (effect.kind) {
  case Effect::Kind::frame_restored:
    return in_body(effect.cell);
  case Effect::Kind::unknown:
    result = opaque(name);
    if (effect.upper == Upper::unknown)
      return result;
    break;
  case Effect::Kind::sum:
    result = values.sum(left + effect.constant, right, effect.scale, effect.bits);
    break;
  case Effect::Kind::insertion:
    result =
        values.binary(llvm::dwarf::DW_OP_and, left, {0, ~effect.scale}, effect.bits, Upper::zero) +
        effect.constant;
    break;
  case Effect::Kind::binary:
    result = values.binary(effect.opcode, left, right + effect.constant, effect.bits,
                           effect.opcode == llvm::dwarf::DW_OP_shra ? Upper::sign : Upper::zero);
    break;
  }
  const CellInfo &cell = cells[effect.cell];
  if (effect.bits >= cell.bits)
    return values.narrow(result, cell.bits);
  bool is_integer = cell.is_integer();
  return values.extend(result, effect.bits, is_integer ? effect.upper : Upper::unknown, name);
}

Term Numbering::merge(const Join &join, llvm::ArrayRef<Join> earlier) {
  Name name = join.phi->name;
  unsigned cell_bits = cells[join.phi->cell].bits;
  auto known_upper = [&](unsigned bits) {
    for (Upper upper : {Upper::zero, Upper::sign})
      if (cell_bits <= values.word_bits && llvm::all_of(join.incoming, [&](Term term) {
            return values.is_extended(term, bits, upper);
          }))
        return upper;
    return Upper::unknown;
  };
  auto widen = [&](Term term, unsigned bits) {
    return bits == cell_bits ? values.narrow(term, bits)
                             : values.extend(term, bits, known_upper(bits), name);
  };

  unsigned tried_bits = 0;
  for (unsigned bits :
       {cell_bits, std::min(cell_bits, 64U), std::min(cell_bits, 32U), join.narrow_bits}) {
    if (std::exchange(tried_bits, bits) == bits)
      continue;
    auto low = [&](Term term) { return values.narrow(term, bits); };
    Term first = low(join.incoming[0]);
    if (llvm::all_of(join.incoming, [&](Term term) { return low(term) == first; }))
      return widen(first, bits);
    for (const Join &other : earlier) {
      if (other.signature != join.signature || cells[other.phi->cell].bits < bits)
        continue;
      uint64_t distance = first.offset - low(other.incoming[0]).offset;
      if ((distance == 0 || bits <= 64) &&
          llvm::all_of(llvm::zip(join.incoming, other.incoming), [&](auto pair) {
            return low(std::get<0>(pair)) == low(std::get<1>(pair) + distance);
          }))
        return widen(terms[other.phi->name] + distance, bits);
    }
  }
  for (unsigned bits : {join.narrow_bits, 32U})
    if (bits < cell_bits && known_upper(bits) != Upper::unknown)
      return widen(opaque(name), bits);
  return opaque(name);
}

bool Numbering::number_phis(NodeId id, unsigned round) {
  const Node &node = graph.nodes[id];
  bool changed = round == 0 && node.loop != none;
  auto update = [&](Phi &phi, Term term) {
    if (terms[phi.name] == term)
      return;
    changed = true;
    phi.is_settled = round >= optimistic_rounds && node.loop != none;
    terms[phi.name] = phi.is_settled ? opaque(phi.name) : term;
  };

  llvm::SmallVector<Join, 16> joins;
  for (Phi &phi : phis_by_node[id]) {
    if (phi.is_settled)
      continue;
    Join join = {.phi = &phi, .narrow_bits = cells[phi.cell].bits};
    for (NodeId predecessor : node.predecessors) {
      if (round == 0 && graph.nodes[predecessor].rank >= node.rank)
        break;
      Term term = at_end(predecessor, phi.cell);
      join.incoming.push_back(term);
      if (values[term.value].kind == Definition::Kind::extension)
        join.narrow_bits = std::min<unsigned>(join.narrow_bits, values[term.value].bits);
      join.signature = join.signature * 0x9e3779b97f4a7c15 + values.core(term);
    }
    joins.push_back(std::move(join));
  }

  // The widest of several related cells gets the value, and the others are parts of it.
  std::ranges::sort(joins, {}, [](const Join &join) {
    return std::tuple(join.signature, ~join.narrow_bits, join.phi->cell);
  });
  size_t group = 0;
  for (auto [position, join] : llvm::enumerate(joins)) {
    if (joins[group].signature != join.signature)
      group = position;
    update(*join.phi, merge(join, llvm::ArrayRef(joins).slice(group, position - group)));
  }
  return changed;
}

} // namespace dwarfcov
