#include "metrics/model/figures.h"
#include "report/changes.h"
#include "report/describe.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

using enum Table::Align;
using Changes = google::protobuf::RepeatedPtrField<v1::VariableChange>;

constexpr int listed_failures = 5;

std::string side_text(const v1::Run &run, const std::string &variant) {
  return fmt::format("{} ({}{})", commit_text(run.commit()), variant,
                     run.state() == v1::Run::STATE_PARTIAL ? ", PARTIAL" : "");
}

/// CAUSE_SCOPE_GREW reads "scope grew".
std::string cause_text(v1::VariableChange::Cause cause) {
  std::string text =
      llvm::StringRef(v1::VariableChange::Cause_Name(cause)).split('_').second.lower();
  std::ranges::replace(text, '_', ' ');
  return text;
}

void add_list(Document &document, const std::string &what, Table table, uint64_t count) {
  if (count == 0)
    return;
  document.heading(
      fmt::format("{} ({} of {})", what, count_text(table.rows.size()), count_text(count)));
  document.table(std::move(table));
}

Table variable_table(const Changes &changes) {
  Table table{
      .columns = {
          {"place"}, {"variable"}, {"base", right}, {"head", right}, {"cause"}, {"function"}}};
  for (const v1::VariableChange &change : changes) {
    const v1::VariableRow &variable = change.variable();
    table.rows.push_back({place_text(variable.file(), variable.line()),
                          clipped(variable_text(variable)), score_text(change.base()),
                          score_text(change.head()), cause_text(change.cause()),
                          clipped(variable.function())});
  }
  return table;
}

Table function_table(const v1::Comparison &comparison) {
  Table table{
      .columns = {{"place"}, {"base", right}, {"head", right}, {"points", right}, {"function"}}};
  for (const v1::FunctionChange &change : comparison.function_losses())
    table.rows.push_back({place_text(change.file(), change.line()), score_text(change.base()),
                          score_text(change.head()), change_text(drop_points(change.shift()), 0),
                          clipped(change.function())});
  return table;
}

Table score_table(const v1::Comparison &comparison) {
  Table scores{.columns = {{"coverage of"}, {"base", right}, {"head", right}, {"points", right}}};
  auto add_scores = [&](std::string what, std::optional<double> base, std::optional<double> head) {
    scores.rows.push_back(
        {std::move(what), percent_text(base), percent_text(head), change_text(base, head)});
  };
  const v1::Shift &shift = comparison.shift();
  add_scores("matched variables, by " + basis_text(comparison),
             percent(shift.kept() + shift.lost(), shift.total()),
             percent(shift.kept() + shift.gained(), shift.total()));
  using v1::Totals;
  auto add_totals = [&](std::string what, auto part, auto whole) {
    const Totals &base = comparison.base_totals(), &head = comparison.head_totals();
    add_scores(std::move(what), percent((base.*part)(), (base.*whole)()),
               percent((head.*part)(), (head.*whole)()));
  };
  add_totals("all variables, by bytes", &Totals::covered_bytes, &Totals::scope_bytes);
  add_totals("all variables, available", &Totals::available_bytes, &Totals::scope_bytes);
  add_totals("all variables, in backtraces", &Totals::available_calls, &Totals::scope_calls);
  const Figure &misleading = figure_named("misleading_calls");
  add_scores("all variables, misleading in backtraces",
             share_of(misleading, comparison.base_totals()),
             share_of(misleading, comparison.head_totals()));
  return scores;
}

void add_verdict(Document &document, const v1::CompareResponse &response) {
  const v1::Run &head = response.head();
  std::string verdict = verdict_text(response);
  document.heading(fmt::format(
      "{}{}{}{} {} {}, {}", verdict, verdict.empty() ? "" : ": ", head.project(),
      response.pull_request().empty() ? "" : " pull request " + response.pull_request(),
      response.has_base() ? "from " + side_text(response.base(), response.base_variant()) + " to"
                          : "at",
      side_text(head, response.head_variant()), head.series()));
  for (const std::string &reason : response.reasons())
    document.paragraph(clipped(reason));
  if (head.progress().failed() != 0) {
    std::vector<std::string> paths;
    for (int i = 0; i < std::min(head.failures_size(), listed_failures); ++i)
      paths.push_back(head.failures(i).path());
    document.paragraph(fmt::format(
        "{} of {} could not be measured, among them {}.", count_text(head.progress().failed()),
        count_text(head.progress().units(), "unit"), fmt::join(paths, ", ")));
  }
  if (!response.base_choice().empty())
    document.paragraph(response.base_choice());
}

std::string code_growth(const v1::CompareResponse &response) {
  auto bytes_of = [](const v1::Run &run, const std::string &name) -> uint64_t {
    auto variant = std::ranges::find(run.variants(), name, &v1::VariantResult::name);
    return variant == run.variants().end() ? 0 : variant->sizes().code_bytes();
  };
  uint64_t base = bytes_of(response.base(), response.base_variant());
  uint64_t head = bytes_of(response.head(), response.head_variant());
  return base && head ? " (" + growth_text(base, head) + " in size)" : "";
}

void add_lost_lines(Document &document, const v1::Comparison &comparison) {
  for (const v1::VariableChange &loss : comparison.losses()) {
    std::vector<std::string> lines;
    for (const v1::LostLine &line : loss.lost_lines())
      if (!line.text().empty() || !line.pass().empty())
        lines.push_back(fmt::format("{:5}  {}{}", line.line(), line.text(),
                                    line.pass().empty() ? "" : "    <- " + line.pass()));
    if (lines.empty())
      continue;
    const v1::VariableRow &variable = loss.variable();
    std::string passes = passes_text(loss);
    document.paragraph(fmt::format("{} of {} is no longer available on these lines of {}{}:",
                                   clipped(variable_text(variable)), clipped(variable.function()),
                                   variable.file(), passes.empty() ? "" : ", lost by " + passes));
    document.listing(std::move(lines));
  }
}

void add_comparison(Document &document, const v1::CompareResponse &response) {
  const v1::Comparison &comparison = response.comparison();
  std::string basis = basis_text(comparison);
  add_list(document, "Losses in " + basis + ", largest first", variable_table(comparison.losses()),
           comparison.loss_count());
  add_lost_lines(document, comparison);
  add_list(document, "Functions that lost, worst first", function_table(comparison),
           comparison.function_loss_count());
  add_list(document, "Gains in " + basis + ", largest first", variable_table(comparison.gains()),
           comparison.gain_count());

  document.heading("Totals");
  document.table(score_table(comparison));
  const v1::Shift &shift = comparison.shift();
  document.paragraph(fmt::format(
      "The machine code {}. {} matched, {} added, {} removed. The matched ones lost {} and gained "
      "{} of {} {}: {} points.",
      comparison.same_code() ? "is identical" : "differs" + code_growth(response),
      count_text(comparison.matched_variables(), "variable"),
      count_text(comparison.added_variables()), count_text(comparison.removed_variables()),
      count_text(shift.lost()), count_text(shift.gained()), count_text(shift.total()), basis,
      change_text(drop_points(shift), 0)));
  for (const std::string &note : response.notes())
    document.paragraph(clipped(note));
}

} // namespace

Document describe(const v1::CompareResponse &response) {
  Document document;
  add_verdict(document, response);
  if (response.has_comparison())
    add_comparison(document, response);
  return document;
}

Document describe(const v1::Bisection &bisection) {
  Document document;
  document.heading(fmt::format("The loss first shows at {}: {}", commit_text(bisection.commit()),
                               bisection.subject()));
  document.paragraph("The last commit without it is " +
                     commit_text(bisection.comparison().base().commit()) + ".");
  if (!bisection.unmeasured().empty()) {
    std::vector<std::string> commits;
    std::ranges::transform(bisection.unmeasured(), std::back_inserter(commits), commit_text);
    document.paragraph(
        fmt::format("These lie between and could not be measured, so any may be the cause: {}.",
                    fmt::join(commits, ", ")));
  }
  add_comparison(document, bisection.comparison());
  return document;
}

} // namespace dwarfcov
