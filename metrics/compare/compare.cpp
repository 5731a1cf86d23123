// Totals move whenever code is added or removed, so a comparison scores only the variables that
// both sides have, and those that the head should have but lost.
//
//   base: a 10/10, b 2/10     head: a 10/10      ->  12/20 against 10/20, not 60% against 100%
#include "metrics/compare/compare.h"

#include "metrics/compare/change_lists.h"
#include "metrics/model/filter.h"
#include "metrics/model/pairing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/xxhash.h"

namespace dwarfcov {
namespace {

using Function = RunReport::Function;
using Variable = RunReport::Variable;

Share lines_of(const Variable &variable) {
  return {variable.available_lines, variable.scope_lines};
}

class Comparer {
public:
  Comparer(SourceLines &base, SourceLines &head, const Matcher &matcher, v1::Comparison &result)
      : base(base.report), head(head.report), base_text(base), head_text(head), matcher(matcher),
        result(result) {}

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
      if (is_wanted(function, nullptr)) {
        bool is_lost =
            (result.same_code() && !was_rewritten(*function)) ||
            (head.is_undescribed(function->key.name) && !base.is_undescribed(function->key.name));
        for (const Variable &variable : base.variables_of(*function))
          note_missing(variable, is_lost);
      }
      end_function(*function);
    }
    for (const Function *function : functions.head)
      if (is_wanted(nullptr, function))
        for (const Variable &variable : head.variables_of(*function))
          note_added(variable);
  }

  ChangeLists finish() {
    sum.write_to(result);
    line_shift.write_to(*result.mutable_line_shift());
    return std::move(changes);
  }

private:
  /// Whether the function's first line is gone from the head's file, as after it got other
  /// parameters.
  bool was_rewritten(const Function &function) {
    llvm::ArrayRef<uint32_t> old_text = base_text.of(function),
                             file = head_text.of_file(function.key.file);
    return !old_text.empty() && !file.empty() && !llvm::is_contained(file, old_text.front());
  }

  /// Returns how the lines of the functions being compared correspond, or null without their text.
  /// Most functions have no change, and their files are never read.
  const LineAlignment *aligned_lines() {
    if (auto [before, after] = std::exchange(unaligned, {}); before) {
      llvm::ArrayRef<uint32_t> old_text = base_text.of(*before, head_text.of(*after).size());
      llvm::ArrayRef<uint32_t> new_text = head_text.of(*after, old_text.size());
      alignment.reset();
      if (!old_text.empty() && !new_text.empty())
        alignment.emplace(old_text, before->key.line, new_text, after->key.line);
    }
    return alignment ? &*alignment : nullptr;
  }

  /// Whether the declaration now belongs to a helper or a lambda that starts after `function` does.
  bool has_moved_out(const Variable &variable, const Function &function) {
    if (head_files.empty())
      for (const Function &each : head.all_functions())
        head_files[each.key.file].push_back(&each);
    uint32_t line = alignment->head_line_of(variable.key.line);
    return llvm::any_of(head_files[function.key.file], [&](const Function *other) {
      return function.key.line < other->key.line && other->key.line <= line &&
             line <= other->last_line &&
             llvm::any_of(
                 head.variables_of(*other),
                 [&](const Variable &own) {
                   return own.key.line == line && own.key.name == variable.key.name;
                 });
    });
  }

  void compare_variables(const Function &before, const Function &after) {
    unaligned = {&before, &after};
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
    // compiler. It was the compiler if its declaration is still there, or without the text, unless
    // the function shows some sign of an edit.
    bool was_edited = !variables.head.empty() ||
                      (before.last_line && after.last_line &&
                       before.last_line - before.key.line != after.last_line - after.key.line);
    for (auto [old_variable, new_variable] : variables.pairs) {
      was_edited |= offset(*old_variable, false) != offset(*new_variable, true);
      note_pair(*old_variable, *new_variable);
    }
    for (const Variable *variable : variables.base) {
      bool is_lost = result.same_code() || !was_edited;
      // Deleting a variable also changes the lines that use it.
      if (aligned_lines())
        is_lost = (alignment->is_unchanged(variable->key.line) ||
                   (is_lost && alignment->edited_lines() == 1)) &&
                  !has_moved_out(*variable, after);
      note_missing(*variable, is_lost);
    }
    for (const Variable *variable : variables.head)
      note_added(*variable);
  }

  Share share_of(const RunReport &run, const Variable &variable) const {
    if (result.basis() == v1::Comparison::BASIS_LINES)
      return lines_of(variable);
    Counts counts = run.counts_of(variable);
    if (result.basis() == v1::Comparison::BASIS_CALLS)
      return {counts[Counts::available_calls],
              counts[Counts::available_calls] + counts[Counts::missing_calls]};
    uint64_t unprintable = result.basis() != v1::Comparison::BASIS_AVAILABLE_BYTES
                               ? 0
                               : counts.bytes(LocationKind::unresolved_entry_value) +
                                     counts.bytes(LocationKind::partial);
    return {counts.covered_bytes() - unprintable, counts.scope_bytes()};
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

    Change change{&new_variable, {before, after, shift_of_counts(before, after)}, {}};
    Shift lines = shift_of_counts(lines_of(old_variable), lines_of(new_variable));
    if (lines_of(old_variable) != lines_of(new_variable) && aligned_lines())
      lines = shift_of_lines(base.lines_of(old_variable), head.lines_of(new_variable), *alignment,
                             change.lost_lines);
    Shift &shift = change.scores.shift;
    if (result.basis() == v1::Comparison::BASIS_LINES)
      shift = lines;
    add_scores(change.scores, lines);

    // Lines that come or go with the variable available on them are no change in quality.
    if (shift.lost != shift.gained)
      change.cause = shift.lost > shift.gained ? v1::VariableChange::CAUSE_LOCATION_LOST
                                               : v1::VariableChange::CAUSE_LOCATION_GAINED;
    else if (after.uncovered() != before.uncovered())
      change.cause = after.uncovered() > before.uncovered()
                         ? v1::VariableChange::CAUSE_SCOPE_GREW
                         : v1::VariableChange::CAUSE_SCOPE_SHRANK;
    else
      return;
    bool is_loss = change.cause == v1::VariableChange::CAUSE_LOCATION_LOST ||
                   change.cause == v1::VariableChange::CAUSE_SCOPE_GREW;
    (is_loss ? changes.losses : changes.gains).push_back(std::move(change));
  }

  void note_missing(const Variable &variable, bool is_lost) {
    if (!matcher.matches(variable.key))
      return;
    result.set_removed_variables(result.removed_variables() + 1);
    Share before = share_of(base, variable), after = {0, before.total};
    if (!is_lost || before.total == 0)
      return;
    changes.losses.push_back({&variable,
                              {before, after, shift_of_counts(before, after)},
                              v1::VariableChange::CAUSE_VARIABLE_LOST});
    add_scores(changes.losses.back().scores,
               shift_of_counts(lines_of(variable), {0, variable.scope_lines}));
  }

  void note_added(const Variable &variable) {
    if (matcher.matches(variable.key))
      result.set_added_variables(result.added_variables() + 1);
  }

  void add_scores(const ScoreSums &scores, const Shift &lines) {
    sum += scores;
    function_sum += scores;
    line_shift += lines;
  }

  void end_function(const Function &function) {
    if (function_sum.shift.lost > function_sum.shift.gained)
      changes.function_losses.emplace_back(&function, function_sum);
    else if (function_sum.shift.gained > function_sum.shift.lost)
      changes.function_gains.emplace_back(&function, function_sum);
    function_sum = {};
  }

  const RunReport &base, &head;
  SourceLines &base_text, &head_text;
  std::pair<const Function *, const Function *> unaligned;
  std::optional<LineAlignment> alignment;
  llvm::StringMap<std::vector<const Function *>> head_files;
  const Matcher &matcher;
  v1::Comparison &result;
  ScoreSums sum, function_sum;
  Shift line_shift;
  ChangeLists changes;
};

} // namespace

llvm::Expected<v1::Comparison> compare_reports(const RunReport &base, const RunReport &head,
                                               const v1::Filter &filter, size_t max_changes) {
  SourceLines base_text(base), head_text(head);
  v1::CompareRequest request;
  *request.mutable_filter() = filter;
  request.set_max_changes(max_changes);
  return compare_reports(base_text, head_text, request, nullptr);
}

llvm::Expected<v1::Comparison> compare_reports(SourceLines &base_text, SourceLines &head_text,
                                               const v1::CompareRequest &request,
                                               FunctionChoice counts) {
  const v1::Filter &filter = request.filter();
  const RunReport &base = base_text.report, &head = head_text.report;
  llvm::Expected<Matcher> matcher = Matcher::create(filter);
  if (!matcher)
    return matcher.takeError();
  v1::Comparison result;
  *result.mutable_base_totals() = llvm::cantFail(base.totals(filter));
  *result.mutable_head_totals() = llvm::cantFail(head.totals(filter));
  result.set_same_code(base.code_digest() == head.code_digest());

  bool by_lines = !result.same_code() && result.base_totals().scope_lines() > 0;
  result.set_basis(request.basis() ? request.basis()
                   : by_lines      ? v1::Comparison::BASIS_LINES
                                   : v1::Comparison::BASIS_BYTES);

  Comparer comparer(base_text, head_text, *matcher, result);
  comparer.compare_functions(counts);
  if (llvm::Error error = comparer.finish().write_to(result, base, head, request))
    return error;
  return result;
}

} // namespace dwarfcov
