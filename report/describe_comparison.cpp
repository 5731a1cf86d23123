#include "report/describe.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

using enum Table::Align;
using Changes = google::protobuf::RepeatedPtrField<v1::VariableChange>;

std::optional<double> share(const v1::Score &score) {
  return percent(score.covered(), score.total());
}

std::string side_text(const v1::Run &run, const std::string &variant) {
  return fmt::format("{} ({}{})", commit_text(run.commit()), variant,
                     run.state() == v1::Run::STATE_PARTIAL ? ", PARTIAL" : "");
}

std::string_view verdict_text(v1::CompareResponse::Verdict verdict) {
  switch (verdict) {
  case v1::CompareResponse::VERDICT_PASSED:
    return "Passed: ";
  case v1::CompareResponse::VERDICT_REGRESSED:
    return "REGRESSED: ";
  case v1::CompareResponse::VERDICT_PARTIAL:
    return "PARTIAL: ";
  default:
    return "";
  }
}

/// CAUSE_SCOPE_GREW reads "scope grew".
std::string cause_text(v1::VariableChange::Cause cause) {
  std::string text = v1::VariableChange::Cause_Name(cause);
  text.erase(0, text.find('_') + 1);
  for (char &c : text)
    c = c == '_' ? ' ' : std::tolower(c);
  return text;
}

void add_changes(Document &document, std::string_view what, const Changes &changes,
                 uint64_t count) {
  if (changes.empty())
    return;
  Table table{
      .columns = {
          {"base", right}, {"head", right}, {"cause"}, {"place"}, {"variable"}, {"function"}}};
  auto score_text = [](const v1::Score &score) {
    return count_text(score.covered()) + "/" + count_text(score.total());
  };
  for (const v1::VariableChange &change : changes) {
    const v1::VariableRow &variable = change.variable();
    table.rows.push_back({score_text(change.base()), score_text(change.head()),
                          cause_text(change.cause()), place_text(variable.file(), variable.line()),
                          variable_text(variable), variable.function()});
  }
  document.heading(fmt::format("{}, largest first ({} of {})", what, count_text(changes.size()),
                               count_text(count)));
  document.table(std::move(table));
}

} // namespace

Document describe(const v1::CompareResponse &response) {
  const v1::Comparison &comparison = response.comparison();
  std::string_view basis = comparison.basis() == v1::Comparison::BASIS_LINES ? "lines" : "bytes";
  Document document;
  document.heading(
      fmt::format("{}{} from {} to {}, {}", verdict_text(response.verdict()),
                  response.head().project(), side_text(response.base(), response.base_variant()),
                  side_text(response.head(), response.head_variant()), response.head().series()));

  Table scores{.columns = {{""}, {"base", right}, {"head", right}, {"points", right}}};
  auto add_scores = [&](std::string what, std::optional<double> base, std::optional<double> head) {
    scores.rows.push_back(
        {std::move(what), percent_text(base), percent_text(head), change_text(base, head)});
  };
  add_scores(fmt::format("matched variables, by {}", basis), share(comparison.base()),
             share(comparison.head()));
  using v1::Totals;
  auto add_totals = [&](std::string what, auto part, auto whole) {
    const Totals &base = comparison.base_totals(), &head = comparison.head_totals();
    add_scores(std::move(what), percent((base.*part)(), (base.*whole)()),
               percent((head.*part)(), (head.*whole)()));
  };
  add_totals("all variables, by bytes", &Totals::covered_bytes, &Totals::scope_bytes);
  add_totals("all variables, available", &Totals::available_bytes, &Totals::scope_bytes);
  add_totals("all variables, in backtraces", &Totals::available_calls, &Totals::scope_calls);
  document.table(std::move(scores));
  document.paragraph(fmt::format("The machine code {}. {} matched, {} added, {} removed.",
                                 comparison.same_code() ? "is identical" : "differs",
                                 count_text(comparison.matched_variables(), "variable"),
                                 count_text(comparison.added_variables()),
                                 count_text(comparison.removed_variables())));

  add_changes(document, fmt::format("Losses in {}", basis), comparison.losses(),
              comparison.loss_count());
  add_changes(document, fmt::format("Gains in {}", basis), comparison.gains(),
              comparison.gain_count());
  return document;
}

} // namespace dwarfcov
