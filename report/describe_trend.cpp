#include "metrics/model/figures.h"
#include "report/describe.h"
#include "report/wording.h"
#include "toolchain/variant_table.h"

#include <fmt/format.h>
#include <set>

namespace dwarfcov {
namespace {

std::string gate_text(const v1::TrendPoint &point) {
  switch (point.verdict()) {
  case v1::TrendPoint::VERDICT_PASSED:
    return "passed";
  case v1::TrendPoint::VERDICT_REGRESSED:
    return "REGRESSED from " + commit_text(point.base_commit());
  case v1::TrendPoint::VERDICT_UNSPECIFIED:
    return "";
  default:
    return point.verdict() == v1::TrendPoint::VERDICT_PARTIAL ? "partial" : "not compared";
  }
}

/// Bytes move with any change of the code, so they decide only where there are no lines.
bool has_fallen(const v1::Totals &before, const v1::Totals &after) {
  if (before.scope_lines() == 0 || after.scope_lines() == 0)
    return after.scope_bytes() != 0 && byte_coverage(after) < byte_coverage(before);
  return percent(after.available_lines(), after.scope_lines()) <
         percent(before.available_lines(), before.scope_lines());
}

} // namespace

Document describe(const v1::Trend &trend) { return describe(trend, v1::Filter()); }

Document describe(const v1::Trend &trend, const v1::Filter &selection) {
  bool is_narrowed = selection.ByteSizeLong() != 0;
  std::vector<std::string> variants;
  for (const v1::TrendPoint &point : trend.points())
    if (std::ranges::find(variants, point.variant()) == variants.end())
      variants.push_back(point.variant());

  Table table{.columns = {{"commit"}}};
  for (const std::string &variant : variants)
    table.columns.push_back({variant, Table::Align::right});
  table.columns.insert(table.columns.end(), {{"backup gain", Table::Align::right},
                                             {"misleading", Table::Align::right},
                                             {"list bytes", Table::Align::right},
                                             {"lines", Table::Align::right},
                                             {"gate"},
                                             {"note"},
                                             {"subject"}});

  std::string leading = llvm::is_contained(variants, trend.gate_variant()) || variants.empty()
                            ? trend.gate_variant()
                            : variants.back();
  std::optional<v1::Totals> previous;
  for (auto point = trend.points().begin(); point != trend.points().end();) {
    const v1::TrendPoint &first = *point;
    std::map<std::string, std::optional<double>> coverage;
    std::set<std::string> notes;
    std::string misleading, list_bytes, lines, gate;
    for (; point != trend.points().end() && point->commit() == first.commit(); ++point) {
      coverage[point->variant()] = byte_coverage(point->totals());
      if (point->variant() == stock_variant || variants.size() == 1) {
        misleading = percent_text(share_of(figure_named("misleading_calls"), point->totals()));
        list_bytes = is_narrowed ? "" : count_text(point->sizes().location_list_bytes());
      }
      if (const v1::Totals &totals = point->totals(); point->variant() == leading) {
        gate = gate_text(*point);
        if (is_narrowed && totals.variables() != 0)
          lines = count_text(totals.available_lines()) + "/" + count_text(totals.scope_lines());
        if (is_narrowed && previous && has_fallen(*previous, totals))
          notes.insert("fell");
        previous = totals;
      }
      for (const std::string &change : point->changes())
        notes.insert("new " + change);
      if (point->partial())
        notes.insert("PARTIAL");
      if (point->fewer_units())
        notes.insert("fewer units");
      if (point->placed_by_time())
        notes.insert("placed by time");
    }
    std::vector<std::string> &row = table.rows.emplace_back(1, commit_text(first.commit()));
    for (const std::string &variant : variants)
      row.push_back(percent_text(coverage[variant]));
    row.insert(row.end(), {change_text(coverage[no_backup_variant], coverage[backup_variant]),
                           misleading, list_bytes, lines, gate,
                           fmt::format("{}", fmt::join(notes, ", ")), first.subject()});
  }

  Document document;
  document.heading(fmt::format("{}{}{}, {}: byte coverage{}{}, oldest first", trend.project(),
                               trend.branch().empty() ? "" : " on ", trend.branch(), trend.series(),
                               selection.function().empty() ? "" : " of " + selection.function(),
                               selection.path().empty() ? "" : " in " + selection.path()));
  document.table(std::move(table));
  if (trend.expired_commits() != 0)
    document.paragraph("Left out, as their detail has expired: " +
                       count_text(trend.expired_commits(), "commit") + ".");
  if (trend.truncated())
    document.paragraph("There are older commits; --limit and --commit reach them.");
  return document;
}

} // namespace dwarfcov
