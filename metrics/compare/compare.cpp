// Totals move whenever code is added or removed, so a comparison scores only the variables that
// both sides have, and those that the head should have but lost.
//
//   base: a 10/10, b 2/10     head: a 10/10      ->  12/20 against 10/20, not 60% against 100%
#include "metrics/compare/compare.h"

#include "metrics/model/filter.h"
#include "metrics/model/pairing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/xxhash.h"

namespace dwarfcov {
namespace {

using Function = RunReport::Function;
using Variable = RunReport::Variable;
using Cause = v1::VariableChange::Cause;

struct Share {
  uint64_t covered = 0;
  uint64_t total = 0;

  uint64_t uncovered() const { return total - covered; }
};

/// Sums the scores of matched variables on both sides, and what they lost and gained.
struct ScoreSums {
  Share base, head;
  uint64_t lost = 0, gained = 0, total = 0;

  void add(Share before, Share after) {
    auto excess = [](uint64_t a, uint64_t b) { return a - std::min(a, b); };
    base = {base.covered + before.covered, base.total + before.total};
    head = {head.covered + after.covered, head.total + after.total};
    lost += std::min(excess(before.covered, after.covered),
                     excess(after.uncovered(), before.uncovered()));
    gained += std::min(excess(after.covered, before.covered),
                       excess(before.uncovered(), after.uncovered()));
    total += std::min(before.total, after.total);
  }

  /// `message` may be of any type that has two scores and a shift.
  template <typename Message> void write_to(Message &message) const {
    for (auto [score, share] :
         {std::pair(message.mutable_base(), base), std::pair(message.mutable_head(), head)}) {
      score->set_covered(share.covered);
      score->set_total(share.total);
    }
    message.mutable_shift()->set_lost(lost);
    message.mutable_shift()->set_gained(gained);
    message.mutable_shift()->set_total(total);
  }
};

using FunctionSums = std::pair<const Function *, ScoreSums>;

struct Change {
  const Variable *variable;
  Share base, head;
  Cause cause;
};

class Comparer {
public:
  Comparer(const RunReport &base, const RunReport &head, const Matcher &matcher,
           v1::Comparison &result)
      : base(base), head(head), matcher(matcher), result(result) {}

  void compare_functions(FunctionChoice counts) {
    Pairing<Function> functions(base.all_functions(), head.all_functions());
    functions.pair_by([](const Function &f, bool) { return std::pair(f.key.name, f.key.file); });
    // Static functions of one name in renamed files are told apart by the other functions in their
    // files, or else by their lines.
    std::array<llvm::StringMap<uint64_t>, 2> neighbours;
    for (bool is_head : {false, true})
      for (const Function *f : is_head ? functions.head : functions.base)
        neighbours[is_head][f->key.file] += llvm::xxh3_64bits(f->key.name);
    functions.pair_by([&](const Function &f, bool is_head) {
      return std::tuple(f.key.name, neighbours[is_head][f.key.file], f.key.line, f.last_line);
    });
    functions.pair_by([](const Function &f, bool) {
      return std::tuple(f.key.name, f.variable_count, f.last_line - f.key.line);
    });
    functions.pair_by([](const Function &f, bool) { return f.key.name; });
    functions.pair_by([](const Function &f, bool) { return without_rust_hash(f.key.name); });
    // A function that was renamed without changing the code has not been lost.
    if (result.same_code())
      functions.pair_by([](const Function &f, bool) { return std::pair(f.key.line, f.key.file); });

    auto is_wanted = [&](const Function *before, const Function *after) {
      return matcher.matches((after ? after : before)->key) && (!counts || counts(before, after));
    };
    for (auto [before, after] : functions.pairs) {
      if (is_wanted(before, after))
        compare_variables(*before, *after);
      end_function(*after);
    }
    for (const Function *function : functions.base) {
      if (is_wanted(function, nullptr))
        for (const Variable &variable : base.variables_of(*function))
          note_missing(variable, /*is_lost=*/result.same_code());
      end_function(*function);
    }
    for (const Function *function : functions.head)
      if (is_wanted(nullptr, function))
        for (const Variable &variable : head.variables_of(*function))
          note_added(variable);
  }

  void finish(size_t max_changes, bool with_lines) {
    sum.write_to(result);
    result.set_function_loss_count(function_losses.size());
    result.set_function_gain_count(function_gains.size());
    list(function_losses, max_changes, *result.mutable_function_losses());
    list(function_gains, max_changes, *result.mutable_function_gains());
    result.set_loss_count(losses.size());
    result.set_gain_count(gains.size());
    list(losses, max_changes, with_lines, *result.mutable_losses());
    list(gains, max_changes, with_lines, *result.mutable_gains());
  }

private:
  void compare_variables(const Function &before, const Function &after) {
    Pairing<Variable> variables(base.variables_of(before), head.variables_of(after));
    auto offset = [&](const Variable &variable, bool is_head) {
      return variable.key.line - (is_head ? after : before).key.line;
    };
    // When a declaration comes or goes, the ordinals of others with its name shift. Their lines do
    // not, unless source lines came with it, and then an untouched variable still has its score.
    if (before.variable_count != after.variable_count) {
      if (before.last_line - before.key.line != after.last_line - after.key.line)
        variables.pair_by([](const Variable &v, bool) {
          return std::tuple(v.key.name, v.available_lines, v.scope_lines);
        });
      variables.pair_by([&](const Variable &v, bool is_head) {
        return std::pair(v.key.name, offset(v, is_head));
      });
    }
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
    if (after.uncovered() > before.uncovered())
      losses.push_back({&new_variable, before, after,
                        after.covered < before.covered ? v1::VariableChange::CAUSE_LOCATION_LOST
                                                       : v1::VariableChange::CAUSE_SCOPE_GREW});
    else if (after.uncovered() < before.uncovered())
      gains.push_back({&new_variable, before, after,
                       after.covered > before.covered ? v1::VariableChange::CAUSE_LOCATION_GAINED
                                                      : v1::VariableChange::CAUSE_SCOPE_SHRANK});
  }

  void note_missing(const Variable &variable, bool is_lost) {
    if (!matcher.matches(variable.key))
      return;
    result.set_removed_variables(result.removed_variables() + 1);
    Share before = share_of(base, variable), after = {0, before.total};
    if (!is_lost || before.total == 0)
      return;
    add_scores(before, after);
    losses.push_back({&variable, before, after, v1::VariableChange::CAUSE_VARIABLE_LOST});
  }

  void note_added(const Variable &variable) {
    if (matcher.matches(variable.key))
      result.set_added_variables(result.added_variables() + 1);
  }

  void add_scores(Share before, Share after) {
    sum.add(before, after);
    function_sum.add(before, after);
  }

  void end_function(const Function &function) {
    if (function_sum.lost > function_sum.gained)
      function_losses.emplace_back(&function, function_sum);
    else if (function_sum.gained > function_sum.lost)
      function_gains.emplace_back(&function, function_sum);
    function_sum = {};
  }

  static void list(std::vector<FunctionSums> &changes, size_t limit,
                   google::protobuf::RepeatedPtrField<v1::FunctionChange> &listed) {
    auto rank = [](const FunctionSums &change) {
      const auto &[function, sums] = change;
      double gain = static_cast<double>(sums.gained) - sums.lost;
      return std::tuple(sums.head.covered != 0, gain > 0 ? -gain : gain / sums.total,
                        function->key.file, function->key.line, function->key.name);
    };
    std::ranges::sort(changes, {}, rank);
    for (const auto &[function, sums] : llvm::ArrayRef(changes).take_front(limit)) {
      v1::FunctionChange &added = *listed.Add();
      set_function_and_file(added, function->key);
      added.set_line(function->key.line);
      sums.write_to(added);
    }
  }

  void list(std::vector<Change> &changes, size_t limit, bool with_lines,
            google::protobuf::RepeatedPtrField<v1::VariableChange> &listed) const {
    auto rank = [](const Change &change) {
      bool is_scope_alone = change.cause == v1::VariableChange::CAUSE_SCOPE_GREW ||
                            change.cause == v1::VariableChange::CAUSE_SCOPE_SHRANK;
      uint64_t size = llvm::AbsoluteDifference(change.base.uncovered(), change.head.uncovered());
      return std::tuple(is_scope_alone, ~size, change.cause, change.variable);
    };
    std::ranges::sort(changes, {}, rank);
    for (const Change &change : llvm::ArrayRef(changes).take_front(limit)) {
      const RunReport &run = change.cause == v1::VariableChange::CAUSE_VARIABLE_LOST ? base : head;
      v1::VariableChange &added = *listed.Add();
      *added.mutable_variable() = run.row_of(*change.variable, with_lines);
      ScoreSums sums;
      sums.add(change.base, change.head);
      sums.write_to(added);
      added.set_cause(change.cause);
    }
  }

  const RunReport &base, &head;
  const Matcher &matcher;
  v1::Comparison &result;
  ScoreSums sum, function_sum;
  std::vector<FunctionSums> function_losses, function_gains;
  std::vector<Change> losses, gains;
};

} // namespace

llvm::Expected<v1::Comparison> compare_reports(const RunReport &base, const RunReport &head,
                                               const v1::Filter &filter, size_t max_changes,
                                               FunctionChoice counts) {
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
  comparer.compare_functions(counts);
  comparer.finish(max_changes, filter.with_lines());
  return result;
}

} // namespace dwarfcov
