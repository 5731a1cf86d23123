#include "metrics/model/figures.h"
#include "report/describe.h"
#include "report/wording.h"
#include "toolchain/variant_table.h"

#include <fmt/format.h>
#include <set>

namespace dwarfcov {

Document describe(const v1::Trend &trend) {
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
                                             {"note"},
                                             {"subject"}});

  for (auto point = trend.points().begin(); point != trend.points().end();) {
    const v1::TrendPoint &first = *point;
    std::map<std::string, std::optional<double>> coverage;
    std::set<std::string> notes;
    std::string misleading, list_bytes;
    for (; point != trend.points().end() && point->commit() == first.commit(); ++point) {
      coverage[point->variant()] = byte_coverage(point->totals());
      if (point->variant() == stock_variant || variants.size() == 1) {
        misleading = percent_text(share_of(figure_named("misleading_calls"), point->totals()));
        list_bytes = count_text(point->sizes().location_list_bytes());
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
    row.insert(row.end(),
               {change_text(coverage[no_backup_variant], coverage[backup_variant]), misleading,
                list_bytes, fmt::format("{}", fmt::join(notes, ", ")), first.subject()});
  }

  Document document;
  document.heading(fmt::format("{}{}{}, {}: byte coverage, oldest first", trend.project(),
                               trend.branch().empty() ? "" : " on ", trend.branch(),
                               trend.series()));
  document.table(std::move(table));
  if (trend.truncated())
    document.paragraph("There are older commits; --limit and --commit reach them.");
  return document;
}

} // namespace dwarfcov
