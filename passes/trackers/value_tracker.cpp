// Evaluates assignments to terms, joins sets of terms, and asks the Locator to show them.
#include "passes/trackers/value_tracker.h"

#include "passes/trackers/fold.h"
#include "passes/trackers/locator.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// How many steps an expression may take beyond those of the record that it stands for. A higher
/// limit finds a few more variables, at the cost of longer location lists.
constexpr int extra_effort = 5;
constexpr size_t most_terms = 8;

/// An operand of the form, and a term that equals it.
using OperandTerm = std::pair<unsigned, Term>;

struct KnownValue {
  FormId form;
  int effort = extra_effort;
  /// Each term is narrowed to its operand's bits.
  llvm::SmallVector<OperandTerm, 1> terms;

  bool operator==(const KnownValue &) const = default;
  friend llvm::hash_code hash_value(const KnownValue &known) {
    return llvm::hash_combine(known.form, llvm::hash_combine_range(known.terms));
  }
};

class ValueTracker final : public Tracker {
public:
  ValueTracker(Machine &machine, const Variables &variables, const Assignments &assignments,
               Purpose purpose)
      : Tracker(machine, variables, assignments), purpose(purpose), assigned(fold_assignments()),
        locator(machine,
                purpose == Purpose::amendments ? MemoryCopies() : find_memory_copies(machine)) {}

  std::optional<Location> locate(const Request &request, const Cursor &cursor) override {
    if (states[request.variable] == none)
      return std::nullopt;
    const KnownValue &known = pool[states[request.variable]];
    Locator::Query query = {cursor, request.step, request.avoided};
    query.may_compute = request.may_compute;
    if (request.previous && !request.previous->cells.empty())
      query.preferred = request.previous->cells.back();
    if (std::optional<Location> location = locate(known, query))
      return location;
    // If one piece of a location does not resolve, a debugger shows none of the others. And in an
    // inlined frame, gdb evaluates the caller's expression with the callee's registers.
    if (const llvm::DebugVariable &identity = variables[request.variable].identity;
        identity.getFragment() || identity.getInlinedAt())
      return std::nullopt;
    query.may_use_entry_value = true;
    return locate(known, query);
  }

  bool prepares_for_calls() const override { return true; }
  const Locator &term_locator() const { return locator; }

  void list_awaited(Variable variable, llvm::SmallVectorImpl<Value> &cores) const override {
    if (states[variable] != none)
      for (auto [operand, term] : pool[states[variable]].terms)
        list_parts(term, pool[states[variable]].effort, cores);
  }

private:
  void list_parts(Term term, int depth, llvm::SmallVectorImpl<Value> &cores) const {
    Value core = machine.values.core(term);
    if (core == 0 || depth == 0 || cores.size() >= 2 * most_terms)
      return;
    cores.push_back(core);
    list_parts(machine.values[core].left, depth - 1, cores);
    list_parts(machine.values[core].right, depth - 1, cores);
  }

  std::optional<Location> locate(const KnownValue &known, const Locator::Query &query) const {
    const Form &form = forms[known.form];
    Location location;
    auto push_operand = [&](unsigned wanted) {
      unsigned bits = form.operands[wanted].bits;
      auto any_term = [&](auto show) {
        return llvm::any_of(known.terms, [&](OperandTerm equal) {
          return equal.first == wanted && show(equal.second);
        });
      };
      return any_term([&](Term term) {
               return term.is_constant() && locator.push(location, term, bits, query, 1);
             }) ||
             any_term([&](Term term) {
               return form.is_plain() && locator.place(location, term, bits, query);
             }) ||
             any_term([&](Term term) {
               return locator.push(location, term, bits, query, known.effort);
             });
    };
    if (!location.fill_in(machine, query.cursor, form, push_operand))
      return std::nullopt;
    return location;
  }

  std::vector<State> fold_assignments() {
    std::vector<State> result;
    result.reserve(assignments.all.size());
    for (const Assignment &assignment : assignments.all)
      result.push_back(assignment.form == none ? none : evaluate(assignment));
    return result;
  }

  State evaluate(const Assignment &assignment) {
    Form form = assignments.forms[assignment.form];
    Values &values = machine.values;
    int effort = extra_effort + (form.ops.size() - 2) / 2;
    bool is_on_stack =
        form.reads_memory() && llvm::any_of(form.operands, [](Form::Operand operand) {
          return operand.frame_base != none;
        });
    unsigned bits = form.is_memory ? machine.address_bits : variables[assignment.variable].bits;
    if (std::optional<Term> term =
            is_on_stack ? std::nullopt : fold(machine, form, assignment, bits))
      return pool.intern({forms.intern({form.is_memory, {DW_OP_LLVM_arg, 0}, {{bits}}}),
                          effort,
                          {{0, values.narrow(*term, bits)}}});
    if (llvm::any_of(operators(form.ops), is_remainder))
      return none;

    // The expression stays as it is, and so must see all of each register that it reads.
    KnownValue known;
    for (auto [index, operand] : llvm::enumerate(form.operands)) {
      if (operand.frame_base != none)
        continue;
      Term term = assignment.operands[index].term;
      if (!form.is_plain() && operand.bits < machine.address_bits) {
        term = values.extend(term, operand.bits,
                             machine.target.architecture->upper_half == Upper::sign ? Upper::sign
                                                                                    : Upper::zero);
        operand.bits = machine.address_bits;
      }
      known.terms.emplace_back(index, values.narrow(term, operand.bits));
    }
    known.form = forms.intern(std::move(form));
    return pool.intern(std::move(known));
  }

  State state_of(const Assignment &assignment) override {
    return assigned[&assignment - assignments.all.data()];
  }

  /// Returns `none` unless every operand still has a term.
  State intern(KnownValue known) {
    return forms[known.form].is_covered_by(known.terms) ? pool.intern(std::move(known)) : none;
  }

  /// What `equal`, which holds on the first edge, becomes if the cell of `phi` carries it in.
  std::optional<OperandTerm> carried_by(const Numbering::Phi &phi, OperandTerm equal, unsigned bits,
                                        llvm::ArrayRef<IncomingState> arrivals) const {
    auto [operand, term] = equal;
    const Values &values = machine.values;
    auto content = [&](const IncomingState &arrival) {
      return machine.numbering.at_end(arrival.from, phi.cell);
    };
    Term first = values.narrow(content(arrivals[0]), bits);
    uint64_t distance = term.offset - first.offset;
    if (first.value != term.value || machine.cells[phi.cell].bits < bits ||
        (distance != 0 && term.is_constant()))
      return std::nullopt;
    for (const IncomingState &arrival : arrivals.drop_front())
      if (!llvm::is_contained(
              pool[arrival.state].terms,
              OperandTerm(operand, values.narrow(content(arrival) + distance, bits))))
        return std::nullopt;
    return OperandTerm(operand, values.narrow(machine.numbering.at_start(phi) + distance, bits));
  }

  State join(NodeId node, llvm::ArrayRef<IncomingState> arrivals, State before) override {
    State first_state = arrivals[0].state;
    bool all_agree =
        llvm::all_of(arrivals, [&](IncomingState arrival) { return arrival.state == first_state; });
    if (all_agree && (machine.graph.nodes[node].loop == none || before == first_state))
      return first_state;

    const KnownValue &first = pool[first_state];
    KnownValue common = {.form = first.form};
    for (IncomingState arrival : arrivals) {
      if (pool[arrival.state].form != first.form)
        return none;
      common.effort = std::max(common.effort, pool[arrival.state].effort);
    }
    if (before != none && pool[before].form != first.form)
      return none;
    if (before != none)
      common.effort = std::max(common.effort, pool[before].effort);
    auto add = [&](OperandTerm equal) {
      if (common.terms.size() < most_terms && !llvm::is_contained(common.terms, equal) &&
          (before == none || llvm::is_contained(pool[before].terms, equal)))
        common.terms.push_back(equal);
    };
    // The first edge is no back edge, so none of its terms is one that this node redefines.
    for (OperandTerm equal : first.terms)
      if (llvm::all_of(arrivals, [&](IncomingState arrival) {
            return llvm::is_contained(pool[arrival.state].terms, equal);
          }))
        add(equal);
    for (OperandTerm equal : first.terms)
      for (const Numbering::Phi &phi : machine.numbering.phis(node))
        if (std::optional<OperandTerm> carried =
                carried_by(phi, equal, forms[first.form].operands[equal.first].bits, arrivals))
          add(*carried);
    std::ranges::sort(common.terms, {}, [](OperandTerm equal) {
      return std::tuple(equal.first, equal.second.value, equal.second.offset);
    });
    return intern(std::move(common));
  }

  State leave(NodeId node, State state) override {
    auto has_expired = [&](OperandTerm equal) {
      return locator.last_rank(equal.second) < machine.graph.nodes[node].rank;
    };
    if (purpose == Purpose::losses || llvm::none_of(pool[state].terms, has_expired))
      return state;
    KnownValue rest = pool[state];
    llvm::erase_if(rest.terms, has_expired);
    return intern(std::move(rest));
  }

  const Purpose purpose;
  Pool<Form> forms;
  Pool<KnownValue> pool;
  /// The state that each assignment gives.
  const std::vector<State> assigned;
  const Locator locator;
};

} // namespace

ValueTracking make_value_tracker(Machine &machine, const Variables &variables,
                                 const Assignments &assignments, Purpose purpose) {
  auto tracker = std::make_unique<ValueTracker>(machine, variables, assignments, purpose);
  const Locator &locator = tracker->term_locator();
  return {std::move(tracker), locator};
}

} // namespace dwarfcov
