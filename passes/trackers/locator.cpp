// Searches, within a limit on its effort, for an expression that computes a term from the cells.
#include "passes/trackers/locator.h"

#include "passes/machine/folded_loads.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using Kind = Definition::Kind;

/// Bounds the search from a value that has very many uses, such as a base pointer.
constexpr size_t most_results_per_value = 32;

bool can_be_undone(const Definition &definition) {
  return definition.kind == Kind::sum ||
         (definition.kind == Kind::binary && definition.opcode == DW_OP_xor);
}

} // namespace

Locator::Locator(const Machine &machine, MemoryCopies copies)
    : machine(machine), copies(std::move(copies)), equalities(machine),
      changes(machine.cells.size()), last_ranks(machine.values.size()) {
  find_lifetimes();
  find_last_ranks();
}

void Locator::find_lifetimes() {
  const Values &values = machine.values;
  std::vector<bool> is_ever_held(values.size());
  auto mark_held = [&](Term term, const Node &node) {
    Value core = values.core(term);
    last_ranks[core] = std::max(last_ranks[core], node.rank);
    is_ever_held[core] = true;
  };
  std::vector<Term> before(machine.cells.size());
  Cursor cursor(machine);
  for (auto [id, node] : llvm::enumerate(machine.graph.nodes)) {
    if (node.rank == none)
      continue;
    cursor.enter(id);
    auto update = [&](Cell cell, Term term, Step step) {
      if (values.narrow(before[cell], 8) != values.narrow(term, 8))
        changes[cell].push_back(step);
      before[cell] = term;
    };
    for (Cell cell : llvm::seq(machine.cells.size())) {
      if (before[cell] != cursor[cell])
        update(cell, cursor[cell], node.begin);
      mark_held(machine.numbering.at_end(id, cell), node);
    }
    for (Step step : node.steps()) {
      for (unsigned index : machine.effects.indices(step, step + 1)) {
        update(machine.effects.all[index].cell, machine.numbering.after_effect(index), step + 1);
        mark_held(machine.numbering.after_effect(index), node);
      }
    }
  }

  for (Value value : llvm::seq<Value>(values.size()))
    if (is_ever_held[value] && can_be_undone(values[value]))
      for (Term operand : {values[value].left, values[value].right})
        if (!operand.is_constant() && results[values.core(operand)].size() < most_results_per_value)
          results[values.core(operand)].push_back(value);
}

void Locator::find_last_ranks() {
  const Values &values = machine.values;
  last_ranks[0] = none;
  for (Value value : llvm::seq<Value>(1, values.size())) {
    unsigned &last = last_ranks[value];
    if (entry_register(value) != none)
      last = none;
    if (auto found = results.find(value); found != results.end())
      for (Value result : found->second)
        last = std::max(last, last_ranks[result]);
    for (const Equalities::Equality &equality : equalities.of(value))
      last = std::max(last, equalities.last_rank(equality));
    if (auto found = copies.find(value); found != copies.end())
      for (const MemoryCopy &copy : found->second)
        last = std::max(last, copy.last_rank);
    if (values[value].kind == Kind::sum || values[value].kind == Kind::binary)
      last =
          std::max(last, std::min(last_rank(values[value].left), last_rank(values[value].right)));
  }
}

Step Locator::end_of_life(Cell cell, Step step) const {
  auto next = std::ranges::upper_bound(changes[cell], step);
  return next == changes[cell].end() ? none : *next;
}

Cell Locator::entry_register(Value value) const {
  Cell cell = machine.entry_cell(value);
  return cell != none && machine.cells[cell].has_entry_value ? cell : none;
}

Cell Locator::best_holder(Term term, unsigned bits, const Query &query, bool must_be_exact) const {
  Cell best = none;
  std::tuple<bool, Step, bool> best_score;
  query.cursor.for_each_holder(machine.values.core(term), [&](Cell cell) {
    const CellInfo &info = machine.cells[cell];
    Term content = machine.values.narrow(query.cursor[cell], bits);
    bool is_slot = info.is_slot();
    if (info.bits < bits || content.value != term.value ||
        (must_be_exact ? content != term : info.kind == CellInfo::Kind::other_register) ||
        llvm::is_contained(query.avoided, cell) || (is_slot && !query.cursor.reach_slot(cell)))
      return;
    std::tuple score(cell == query.preferred, end_of_life(cell, query.step), !is_slot);
    if (best == none || score > best_score) {
      best = cell;
      best_score = score;
    }
  });
  return best;
}

bool Locator::place(Location &location, Term term, unsigned bits, const Query &query) const {
  if (term.is_constant())
    return false;
  if (Cell cell = best_holder(term, bits, query, true); cell != none)
    return location.place_in(machine, query.cursor, cell, bits);
  Cell cell = entry_register(term.value);
  if (!query.may_use_entry_value || cell == none || term.offset != 0 || bits > machine.address_bits)
    return false;
  location.push_entry_value(machine, cell, bits);
  return true;
}

/// A search for one expression. Every function leaves the location as it was if it fails.
struct Locator::Search {
  const Locator &locator;
  const Machine &machine;
  const Values &values;
  const Query &query;
  Location &location;

  bool push(Term term, unsigned bits, int effort, bool may_undo) {
    if (effort <= 0 || bits > machine.address_bits)
      return false;
    term = values.narrow(term, bits);
    if (term.is_constant()) {
      location.ops.append({int64_t(term.offset) < 0 ? DW_OP_consts : DW_OP_constu, term.offset});
      return true;
    }
    if (push_held(term, bits))
      return true;
    bool found =
        push_entry_value(term.value) ||
        attempt([&] { return recompute(values[term.value], bits, effort - 1, may_undo); }) ||
        (may_undo && undo(term.value, bits, effort - 1));
    if (found)
      location.add(term.offset);
    return found || push_equal(term, bits, effort - 1) || push_copy(term, bits, effort - 1);
  }

  bool push_equal(Term term, unsigned bits, int effort) {
    NodeId node = machine.graph.node_of_step[query.step];
    return llvm::any_of(locator.equalities.of(values.core(term)).take_front(most_results_per_value),
                        [&](const Equalities::Equality &equality) {
                          Term tested = values.narrow(equality.term, bits);
                          return equality.bits >= bits && tested.value == term.value &&
                                 locator.equalities.holds_in(equality, node) &&
                                 push(equality.other + (term.offset - tested.offset), bits,
                                      equality.other.is_constant() ? 1 : std::min(effort, 1),
                                      false);
                        });
  }

  bool push_copy(Term term, unsigned bits, int effort) {
    auto found = locator.copies.find(values.core(term));
    if (found == locator.copies.end())
      return false;
    for (const MemoryCopy &copy :
         llvm::ArrayRef(found->second).take_front(most_results_per_value)) {
      Term content = values.narrow(copy.term, bits);
      Step end = copy.end_of_range(query.step);
      if (end == none || (end == query.step && !query.avoided.empty()) || copy.bits < bits ||
          content.value != term.value || !push(copy.address, machine.address_bits, effort, true))
        continue;
      location.load(machine, copy.stored_bits);
      if (copy.stored_bits < bits)
        location.extend(machine, copy.stored_bits, Upper::sign);
      location.add(values.narrow({0, term.offset - content.offset}, bits).offset);
      location.last_step = std::min(location.last_step, end);
      return true;
    }
    return false;
  }

  bool attempt(llvm::function_ref<bool()> action) {
    size_t ops = location.ops.size();
    size_t registers = location.registers.size();
    size_t cells = location.cells.size();
    bool was_entry_value = location.is_entry_value;
    Step last_step = location.last_step;
    if (action())
      return true;
    location.ops.truncate(ops);
    location.registers.truncate(registers);
    location.cells.truncate(cells);
    location.is_entry_value = was_entry_value;
    location.last_step = last_step;
    return false;
  }

  bool push_held(Term term, unsigned bits) {
    Cell cell = query.may_compute ? locator.best_holder(term, bits, query, false) : none;
    if (cell == none || !location.push_cell(machine, query.cursor, cell, bits))
      return false;
    Term distance = {0, term.offset - values.narrow(query.cursor[cell], bits).offset};
    location.add(values.narrow(distance, bits).offset);
    return true;
  }

  /// LLVM can only write an entry value at the start of an expression.
  bool push_entry_value(Value value) {
    Cell cell = locator.entry_register(value);
    if (!query.may_use_entry_value || cell == none || !location.ops.empty() ||
        !machine.cells[cell].is_integer())
      return false;
    location.push_entry_value(machine, cell, machine.address_bits);
    return true;
  }

  void multiply(uint64_t factor) {
    if (factor == ~uint64_t(0))
      location.ops.append({DW_OP_not, DW_OP_plus_uconst, 1});
    else if (llvm::isPowerOf2_64(factor) && factor > 16)
      location.ops.append({DW_OP_constu, llvm::Log2_64(factor), DW_OP_shl});
    else if (factor != 1)
      location.ops.append({int64_t(factor) < 0 ? DW_OP_consts : DW_OP_constu, factor, DW_OP_mul});
  }

  /// Adds `value` times `factor` to the top of the stack.
  bool add_multiple(Value value, uint64_t factor, unsigned bits, int effort, bool may_undo) {
    if (value == 0)
      return true;
    if (!push({value}, bits, effort, may_undo))
      return false;
    bool subtracts = int64_t(factor) < 0;
    multiply(subtracts ? -factor : factor);
    location.ops.push_back(subtracts ? DW_OP_minus : DW_OP_plus);
    return true;
  }

  bool recompute(const Definition &definition, unsigned bits, int effort, bool may_undo) {
    auto [left, right] = std::pair(definition.left, definition.right);
    switch (definition.kind) {
    case Kind::opaque:
      return false;
    case Kind::extension:
      if (definition.upper == Upper::unknown || !push(left, definition.bits, effort, may_undo))
        return false;
      if (definition.upper != Upper::zero || !location.ends_in_load_of(definition.bits))
        location.extend(machine, definition.bits, definition.upper);
      return true;
    case Kind::sum: {
      auto left_first = [&] {
        return push(left, bits, effort, may_undo) &&
               add_multiple(right.value, right.offset, bits, effort - 1, may_undo);
      };
      if (!left.is_constant() && attempt(left_first))
        return true;
      bool order_matters = query.may_use_entry_value && location.ops.empty();
      if ((!left.is_constant() && !order_matters) || !push({right.value}, bits, effort, may_undo))
        return false;
      multiply(right.offset);
      return add_multiple(left.value, 1, bits, effort - 1, may_undo);
    }
    case Kind::binary:
      if (definition.opcode == folded_load_opcode)
        return false;
      if (!Values::ignores_upper_bits(definition.opcode))
        bits = values.word_bits;
      if (!push(left, bits, effort, may_undo) || !push(right, bits, effort, may_undo))
        return false;
      // DW_OP_mod is unsigned, and DW_OP_div is not: a % b = a - a / b * b.
      if (definition.opcode == DW_OP_mod)
        location.ops.append({DW_OP_over, DW_OP_over, DW_OP_div, DW_OP_mul, DW_OP_minus});
      else
        location.ops.push_back(definition.opcode);
      return true;
    }
    return false;
  }

  bool undo(Value wanted, unsigned bits, int effort) {
    auto found = locator.results.find(values[wanted].core);
    if (effort <= 0 || found == locator.results.end())
      return false;
    return llvm::any_of(found->second, [&](Value result) {
      return query.cursor.is_held(result) &&
             attempt([&] { return undo_one(result, wanted, bits, std::min(effort, 2)); });
    });
  }

  bool undo_one(Value result, Value wanted, unsigned bits, int effort) {
    const Definition &definition = values[result];
    bool is_sum = definition.kind == Kind::sum;
    uint64_t scale = is_sum ? definition.right.offset : 1;
    Term left = values.narrow(definition.left, bits);
    Term right = values.narrow(is_sum ? Term{definition.right.value} : definition.right, bits);
    if (left.value != wanted && right.value != wanted)
      return false;

    Term known = left.value == wanted ? definition.right : definition.left;
    if (!is_sum) {
      if (!push_held({result}, bits) || !push(known, bits, effort, false))
        return false;
      location.ops.push_back(DW_OP_xor);
    } else if (left.value == wanted) {
      if (!push_held({result}, bits) || !add_multiple(known.value, -scale, bits, effort, false))
        return false;
    } else {
      // Shifting back down only works if no wanted bit was shifted out.
      bool is_negated = int64_t(scale) < 0;
      uint64_t magnitude = is_negated ? -scale : scale;
      unsigned shift = llvm::countr_zero(magnitude);
      if (!llvm::isPowerOf2_64(magnitude) || bits + shift > machine.address_bits ||
          !push_held({result}, bits + shift) ||
          !add_multiple(known.value, -1, bits + shift, effort, false))
        return false;
      if (is_negated)
        multiply(-1);
      if (shift > 0)
        location.ops.append({DW_OP_constu, shift, DW_OP_shr});
    }
    location.add(-(left.value == wanted ? left : right).offset);
    return true;
  }
};

bool Locator::push(Location &location, Term term, unsigned bits, const Query &query,
                   int effort) const {
  return Search{*this, machine, machine.values, query, location}.push(term, bits, effort, true);
}

} // namespace dwarfcov
