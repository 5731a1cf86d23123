// Totals move whenever code is added or removed, so a comparison scores only the variables that
// both sides have, and those that the head should have but lost.
//
//   base: a 10/10, b 2/10     head: a 10/10      ->  12/20 against 10/20, not 60% against 100%
#include "metrics/compare.h"

#include "metrics/filter.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {
namespace {

using Function = RunReport::Function;
using Variable = RunReport::Variable;
using Cause = v1::VariableChange::Cause;

/// Pairs up items of two sides in rounds, from the strictest key to the loosest.
template <typename Item> struct Pairing {
  std::vector<const Item *> base, head;
  std::vector<std::pair<const Item *, const Item *>> pairs;

  /// Pairs what is left and has equal keys, in order. `key` is told whether it sees the head.
  template <typename KeyOf> void pair_by(KeyOf key_of) {
    if (base.empty() || head.empty())
      return;
    auto keyed = [&](std::vector<const Item *> &items, bool is_head) {
      std::vector<std::pair<decltype(key_of(*items[0], is_head)), const Item *>> sorted;
      sorted.reserve(items.size());
      for (const Item *item : items)
        sorted.emplace_back(key_of(*item, is_head), item);
      llvm::sort(sorted);
      items.clear();
      return sorted;
    };
    auto left = keyed(base, false), right = keyed(head, true);
    size_t l = 0, r = 0;
    while (l < left.size() || r < right.size()) {
      if (r == right.size() || (l < left.size() && left[l].first < right[r].first))
        base.push_back(left[l++].second);
      else if (l == left.size() || right[r].first < left[l].first)
        head.push_back(right[r++].second);
      else
        pairs.emplace_back(left[l++].second, right[r++].second);
    }
  }
};

struct Share {
  uint64_t covered = 0;
  uint64_t total = 0;

  uint64_t uncovered() const { return total - covered; }
};

struct Change {
  const Variable *variable;
  Share base, head;
  Cause cause;
  /// In bytes or lines.
  uint64_t size;
};

void set_score(v1::Score &score, Share share) {
  score.set_covered(share.covered);
  score.set_total(share.total);
}

class Comparer {
public:
  Comparer(const RunReport &base, const RunReport &head, const Matcher &matcher,
           v1::Comparison &result)
      : base(base), head(head), matcher(matcher), result(result) {}

  void compare_functions() {
    Pairing<Function> functions;
    for (const Function &function : base.all_functions())
      functions.base.push_back(&function);
    for (const Function &function : head.all_functions())
      functions.head.push_back(&function);
    functions.pair_by([](const Function &f, bool) { return std::pair(f.key.name, f.key.file); });
    functions.pair_by([](const Function &f, bool) { return f.key.name; });
    functions.pair_by([](const Function &f, bool) { return without_rust_hash(f.key.name); });
    // A function that was renamed without changing the code has not been lost.
    if (result.same_code())
      functions.pair_by([](const Function &f, bool) { return std::pair(f.key.line, f.key.file); });

    for (auto [before, after] : functions.pairs)
      if (matcher.matches(after->key))
        compare_variables(*before, *after);
    for (const Function *function : functions.base)
      if (matcher.matches(function->key))
        for (const Variable &variable : base.variables_of(*function))
          note_missing(variable, /*is_lost=*/result.same_code());
    for (const Function *function : functions.head)
      if (matcher.matches(function->key))
        for (const Variable &variable : head.variables_of(*function))
          note_added(variable);
  }

  void finish(size_t max_changes, bool with_lines) {
    set_score(*result.mutable_base(), base_sum);
    set_score(*result.mutable_head(), head_sum);
    result.set_loss_count(losses.size());
    result.set_gain_count(gains.size());
    list(losses, max_changes, with_lines, *result.mutable_losses());
    list(gains, max_changes, with_lines, *result.mutable_gains());
  }

private:
  void compare_variables(const Function &before, const Function &after) {
    Pairing<Variable> variables;
    for (const Variable &variable : base.variables_of(before))
      variables.base.push_back(&variable);
    for (const Variable &variable : head.variables_of(after))
      variables.head.push_back(&variable);
    auto offset = [&](const Variable &variable, bool is_head) {
      return variable.key.line - (is_head ? after : before).key.line;
    };
    // When a declaration comes or goes, the ordinals of its namesakes shift but their lines do not.
    if (before.variable_count != after.variable_count)
      variables.pair_by([&](const Variable &v, bool is_head) {
        return std::pair(v.key.name, offset(v, is_head));
      });
    variables.pair_by([](const Variable &v, bool) { return v.key.name; });
    if (result.same_code())
      variables.pair_by(offset);

    // Debug info cannot say whether a variable was deleted from the source or dropped by the
    // compiler. It was the compiler unless the function shows some sign of an edit.
    bool was_edited = !variables.head.empty() ||
                      (before.last_line && after.last_line &&
                       before.last_line - before.key.line != after.last_line - after.key.line);
    for (auto [old_variable, new_variable] : variables.pairs) {
      was_edited |= offset(*old_variable, false) != offset(*new_variable, true);
      note_pair(*old_variable, *new_variable);
    }
    for (const Variable *variable : variables.base)
      note_missing(*variable, result.same_code() || !was_edited);
    for (const Variable *variable : variables.head)
      note_added(*variable);
  }

  Share share_of(const RunReport &run, const Variable &variable) const {
    if (result.basis() == v1::Comparison::BASIS_LINES)
      return {variable.available_lines, variable.scope_lines};
    Counts counts = run.counts_of(variable);
    return {counts.covered_bytes(), counts.scope_bytes()};
  }

  void note_pair(const Variable &old_variable, const Variable &new_variable) {
    if (!matcher.matches(new_variable.key))
      return;
    result.set_matched_variables(result.matched_variables() + 1);
    Share before = share_of(base, old_variable), after = share_of(head, new_variable);
    // The same code cannot have less of a scope: the debug info has only stopped describing it.
    if (result.same_code())
      after.total = std::max(after.total, before.total);
    else if (before.total == 0 || after.total == 0)
      return; // Its code came or went, so there is nothing to compare.
    add_scores(before, after);

    // Lines that come or go with the variable available on them are no change in quality.
    auto change = [&](Cause cause, uint64_t size) {
      return Change{&new_variable, before, after, cause, size};
    };
    if (after.uncovered() > before.uncovered()) {
      uint64_t size = after.uncovered() - before.uncovered();
      losses.push_back(change(after.covered < before.covered
                                  ? v1::VariableChange::CAUSE_LOCATION_LOST
                                  : v1::VariableChange::CAUSE_SCOPE_GREW,
                              size));
    } else if (after.uncovered() < before.uncovered()) {
      uint64_t size = before.uncovered() - after.uncovered();
      gains.push_back(change(after.covered > before.covered
                                 ? v1::VariableChange::CAUSE_LOCATION_GAINED
                                 : v1::VariableChange::CAUSE_SCOPE_SHRANK,
                             size));
    }
  }

  void note_missing(const Variable &variable, bool is_lost) {
    if (!matcher.matches(variable.key))
      return;
    result.set_removed_variables(result.removed_variables() + 1);
    Share before = share_of(base, variable), after = {0, before.total};
    if (!is_lost || before.total == 0)
      return;
    add_scores(before, after);
    losses.push_back(
        {&variable, before, after, v1::VariableChange::CAUSE_VARIABLE_LOST, before.covered});
  }

  void note_added(const Variable &variable) {
    if (matcher.matches(variable.key))
      result.set_added_variables(result.added_variables() + 1);
  }

  void add_scores(Share before, Share after) {
    base_sum = {base_sum.covered + before.covered, base_sum.total + before.total};
    head_sum = {head_sum.covered + after.covered, head_sum.total + after.total};
  }

  void list(std::vector<Change> &changes, size_t limit, bool with_lines,
            google::protobuf::RepeatedPtrField<v1::VariableChange> &listed) const {
    auto rank = [](const Change &change) {
      return std::tuple(~change.size, change.cause, change.variable);
    };
    llvm::sort(changes, [&](const Change &a, const Change &b) { return rank(a) < rank(b); });
    for (const Change &change : llvm::ArrayRef(changes).take_front(limit)) {
      const RunReport &run = change.cause == v1::VariableChange::CAUSE_VARIABLE_LOST ? base : head;
      v1::VariableChange &added = *listed.Add();
      *added.mutable_variable() = run.row_of(*change.variable, with_lines);
      set_score(*added.mutable_base(), change.base);
      set_score(*added.mutable_head(), change.head);
      added.set_cause(change.cause);
    }
  }

  const RunReport &base, &head;
  const Matcher &matcher;
  v1::Comparison &result;
  Share base_sum, head_sum;
  std::vector<Change> losses, gains;
};

} // namespace

llvm::Expected<v1::Comparison> compare_reports(const RunReport &base, const RunReport &head,
                                               const v1::Filter &filter, size_t max_changes) {
  llvm::Expected<Matcher> matcher = Matcher::create(filter);
  if (!matcher)
    return matcher.takeError();
  v1::Comparison result;
  *result.mutable_base_totals() = llvm::cantFail(base.totals(filter));
  *result.mutable_head_totals() = llvm::cantFail(head.totals(filter));
  result.set_same_code(base.code_digest() == head.code_digest());

  bool by_lines = !result.same_code() && result.base_totals().scope_lines() > 0;
  result.set_basis(by_lines ? v1::Comparison::BASIS_LINES : v1::Comparison::BASIS_BYTES);
  if (by_lines && head.line_method() && base.line_method() != head.line_method())
    return llvm::createStringError(
        "the code differs, so lines must be compared, but one side found assigned lines with the "
        "plugin and the other from declarations; measure both in the same way");

  Comparer comparer(base, head, *matcher, result);
  comparer.compare_functions();
  comparer.finish(max_changes, filter.with_lines());
  return result;
}

} // namespace dwarfcov
