#include "proto/audit_counts.h"
#include "report/audits.h"
#include "report/describe.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

using enum Table::Align;

struct LossKind {
  std::string_view name, meaning;
};
constexpr LossKind loss_kinds[] = {
    {"deleted", "its records were deleted"},
    {"undefined", "made undefined"},
    {"overwritten", "its register was overwritten"},
    {"replaced", "the node with its value was replaced"},
    {"unmerged", "paths bring different values, and nothing merges them"},
    {"moved", "code or records moved, so the line runs where it has no value"},
    {"untracked", "the value is still held, but the tracker lost it"},
};

std::string count_or_blank(uint64_t count) { return count == 0 ? "" : count_text(count); }

/// "3-5, 9"
std::string lines_text(const google::protobuf::RepeatedField<uint32_t> &lines) {
  std::vector<std::string> ranges;
  for (int first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1)
      ++last;
    ranges.push_back(first == last ? fmt::format("{}", lines[first])
                                   : fmt::format("{}-{}", lines[first], lines[last]));
  }
  return fmt::format("{}", fmt::join(ranges, ", "));
}

Table pass_table(const v1::Explanation &explanation) {
  Table table{.columns = {{"pass", left}, {"lines", right}, {"of gap", right}}};
  for (const LossKind &kind : loss_kinds)
    table.columns.push_back({std::string(kind.name), right});
  for (const v1::PassLoss &loss : explanation.passes()) {
    table.rows.push_back({loss.pass(), count_text(loss.lines()),
                          percent_text(percent(loss.lines(), explanation.gap_lines()))});
    for (const LossKind &kind : loss_kinds) {
      auto found = std::ranges::find(loss.kinds(), kind.name, &v1::Count::name);
      table.rows.back().push_back(found == loss.kinds().end() ? "" : count_text(found->value()));
    }
  }
  return table;
}

std::string share_text(uint64_t part, uint64_t whole) {
  return whole == 0 ? "" : count_text(part) + " of " + count_text(whole);
}

Table cure_table(const v1::Story &story, const v1::Sizes &stock) {
  Table table{.columns = {{"with"},
                          {"lines", right},
                          {"calls", right},
                          {"code", right},
                          {"brings back"},
                          {"flags"}}};
  const v1::Totals &before = story.variable().totals();
  for (const v1::Cure &cure : story.cures()) {
    const v1::Totals &after = cure.totals();
    std::vector<std::string> gains;
    if (!cure.regained_lines().empty())
      gains.push_back(count_text(cure.regained_lines_size(), "line"));
    // Other code may have more calls, or fewer.
    if (int64_t calls = std::min<int64_t>(after.available_calls() - before.available_calls(),
                                          before.scope_calls() - before.available_calls() -
                                              (after.scope_calls() - after.available_calls()));
        calls > 0)
      gains.push_back(count_text(calls, "call"));
    if (!cure.problem().empty())
      table.rows.push_back({cure.variant(), "", "", "", cure.problem(), ""});
    else
      table.rows.push_back(
          {cure.variant(), share_text(after.available_lines(), after.scope_lines()),
           share_text(after.available_calls(), after.scope_calls()),
           cure.has_stocks_code() ? "identical"
                                  : growth_text(stock.code_bytes(), cure.code_bytes()),
           gains.empty() ? "nothing" : fmt::format("{}", fmt::join(gains, " and ")),
           gains.empty() ? "" : cure.flags()});
  }
  return table;
}

void add_variable_losses(Document &document, const v1::Story &story) {
  const v1::VariableRow &variable = story.variable();
  uint64_t lost = 0;
  Table table{.columns = {{"pass"}, {"how"}, {"lines"}}};
  auto add_row = [&](const v1::Finding &loss, const std::string &when) {
    const LossKind *kind = std::ranges::find(loss_kinds, loss.kind(), &LossKind::name);
    table.rows.push_back({loss.pass(),
                          kind == std::end(loss_kinds) ? loss.kind() : std::string(kind->meaning),
                          when + lines_text(loss.lines())});
  };
  for (const v1::Finding &loss : story.losses()) {
    add_row(loss, "");
    lost += loss.lines_size();
  }
  for (const v1::Finding &loss : story.call_losses())
    add_row(loss, "during calls on ");
  const v1::Totals &totals = variable.totals();
  document.heading(
      fmt::format("{}:{} ({}): {}", variable.function(), variable_text(variable),
                  place_text(variable.file(), variable.line()),
                  variable.has_totals()
                      ? fmt::format("available on {} of {}{}", count_text(totals.available_lines()),
                                    count_text(totals.scope_lines(), "line"),
                                    totals.scope_calls() == 0
                                        ? ""
                                        : fmt::format(", and during {} of {}",
                                                      count_text(totals.available_calls()),
                                                      count_text(totals.scope_calls(), "call")))
                      : "missing on " + count_text(lost, "line")));
  if (variable.has_totals() && table.rows.empty())
    document.paragraph("No pass lost it on a line that still has code.");
  document.table(std::move(table));
}

void add_faults(Document &document, const v1::Audit &faults) {
  if (faults.findings().empty())
    return;
  document.heading(fmt::format("Wrong values that passes left ({} of {})", faults.findings_size(),
                               count_text(count_of(faults, "wrong_values"))));
  Table table{.columns = {{"variable"}, {"declared at"}, {"pass"}, {"how"}}};
  for (const v1::Finding &fault : faults.findings())
    table.rows.push_back({fault.function() + ":" + fault.variable(),
                          "line " + std::to_string(fault.line()), fault.pass(),
                          fault.kind() == "stale" ? "stale: it dropped an assignment"
                                                  : "falsified: it changed the value"});
  document.table(std::move(table));
}

} // namespace

void rank_passes(const v1::Audit &audit, v1::Explanation &explanation) {
  explanation.set_scope_lines(count_of(audit, "scope_lines"));
  explanation.set_gap_lines(count_of(audit, "gap_lines"));
  explanation.set_available_lines(explanation.scope_lines() - explanation.gap_lines());
  std::map<std::string, v1::PassLoss> by_pass;
  for (const v1::Count &count : audit.counts()) {
    size_t slash = count.name().rfind('/');
    if (slash == std::string::npos)
      continue;
    std::string kind = count.name().substr(slash + 1);
    std::string pass =
        count.name().substr(0, slash) + (kind == "replaced" ? " (replaced nodes)" : "");
    v1::PassLoss &loss = by_pass[pass];
    loss.set_pass(pass);
    loss.set_lines(loss.lines() + count.value());
    (*loss.add_kinds() = count).set_name(kind);
  }
  std::multimap<uint64_t, const v1::PassLoss *, std::greater<>> ranked;
  for (const auto &[pass, loss] : by_pass)
    ranked.emplace(loss.lines(), &loss);
  for (auto [lines, loss] : ranked)
    *explanation.add_passes() = *loss;
  v1::PassLoss &rest = *explanation.add_passes();
  rest.set_pass("unexplained");
  rest.set_lines(count_of(audit, "unexplained_lines"));
}

void group_losses_by_variable(const v1::Audit &audit, uint64_t limit,
                              v1::Explanation &explanation) {
  auto variable_of = [](const v1::Finding &loss) {
    return std::tuple(loss.line(), std::tie(loss.variable(), loss.linkage_name(), loss.file()));
  };
  v1::Story *story = nullptr;
  for (const v1::Finding &loss : audit.findings()) {
    if (!story || variable_of(story->losses(0)) != variable_of(loss)) {
      if (limit != 0 && std::cmp_equal(explanation.stories_size(), limit))
        return;
      story = explanation.add_stories();
      v1::VariableRow &variable = *story->mutable_variable();
      variable.set_name(loss.variable());
      variable.set_function(loss.function());
      variable.set_linkage_name(loss.linkage_name());
      variable.set_file(loss.file());
      variable.set_line(loss.line());
    }
    *story->add_losses() = loss;
  }
}

void add_losses(Document &document, const v1::Explanation &explanation) {
  document.paragraph(fmt::format(
      "Line coverage is {}: variables are missing on {} of {} pairs of a variable and a line.",
      percent_text(percent(explanation.available_lines(), explanation.scope_lines())),
      count_text(explanation.gap_lines()), count_text(explanation.scope_lines())));
  if (explanation.gap_lines() != 0)
    document.table(pass_table(explanation));
  for (const v1::Story &story : explanation.stories()) {
    add_variable_losses(document, story);
    if (!story.cures().empty())
      document.table(cure_table(story, explanation.run().variants(0).sizes()));
  }
}

void add_record_growth(Document &document, const v1::Audit &records) {
  document.heading(fmt::format("Debug records: {} emitted, {} duplicate, {} redundant; {}",
                               count_text(count_of(records, "records")),
                               count_text(count_of(records, "duplicate")),
                               count_text(count_of(records, "redundant")),
                               count_text(count_of(records, "blow_ups"), "blow-up")));
  Table table{.columns = {{"flag", left},
                          {"pass", left},
                          {"duplicates added", right},
                          {"redundant added", right},
                          {"records", right},
                          {"function", left}}};
  for (const v1::Finding &growth : records.findings())
    table.rows.push_back({growth.kind() == "blow-up" ? "BLOW-UP" : "", growth.pass(),
                          count_or_blank(count_of(growth, "duplicate")),
                          count_or_blank(count_of(growth, "redundant")),
                          count_text(count_of(growth, "records_before")) + " to " +
                              count_text(count_of(growth, "records_after")),
                          growth.function()});
  document.table(std::move(table));
}

Document describe(const v1::Explanation &explanation) {
  Document document = start_describing(explanation.run());
  if (explanation.run().variants().empty())
    return document;
  add_losses(document, explanation);
  add_faults(document, explanation.faults());
  add_record_growth(document, explanation.records());
  const v1::Sizes &sizes = explanation.run().variants(0).sizes();
  document.paragraph(fmt::format("Location lists take {}, for {} of code.",
                                 count_text(sizes.location_list_bytes(), "byte"),
                                 count_text(sizes.code_bytes(), "byte")));
  return document;
}

} // namespace dwarfcov
