// What `show` and `analyze` print: the totals of a variant, and its worst files, functions and
// variables.
#include "metrics/model/figures.h"
#include "report/describe.h"
#include "report/wording.h"

#include <fmt/format.h>
#include <map>
#include <sstream>

namespace dwarfcov {
namespace {

using enum Table::Align;

Table coverage_table(const v1::Totals &totals) {
  Table table{.columns = {{"coverage"}, {"share", right}, {"count", right}, {"of", right}, {""}}};
  auto text_of = [&](const Figure &figure) {
    std::optional<uint64_t> value = figure.value_in(totals);
    return value ? count_text(*value) : "not recorded";
  };
  for (const Figure &figure : figures()) {
    if (!figure.display.label || !figure.display.part_of.empty())
      continue;
    // The name of a whole ends with its unit, as "scope_bytes" does.
    table.rows.push_back({figure.display.label, percent_text(share_of(figure, totals)),
                          text_of(figure), text_of(figure_named(figure.display.whole)),
                          llvm::StringRef(figure.display.whole).rsplit('_').second.str()});
    for (const Figure &part : figures())
      if (part.display.part_of == figure.field.name && part.value_in(totals) != 0)
        table.rows.push_back({std::string("- ") + part.display.label,
                              percent_text(share_of(part, totals)), text_of(part), "", ""});
  }
  table.rows.push_back(
      {"mean",
       percent_text(percent(totals.coverage_ppm_sum(), totals.source_variables() * 1'000'000)), "",
       count_text(totals.source_variables()), "variables"});
  return table;
}

Table histogram_table(const v1::Totals &totals) {
  constexpr uint64_t bar_width = 40;
  Table table{.columns = {{"covered", right}, {"variables", right}, {""}}};
  uint64_t largest = std::ranges::max(totals.histogram());
  for (int bucket = 0; bucket < totals.histogram_size(); ++bucket) {
    uint64_t count = totals.histogram(bucket);
    table.rows.push_back({bucket == 0 ? "0%"
                          : bucket == totals.histogram_size() - 1
                              ? "100%"
                              : fmt::format("< {}%", bucket * 10),
                          count_text(count),
                          std::string(percent(count, largest).value_or(0) * bar_width / 100, '=')});
  }
  return table;
}

/// Returns an empty table with the columns that every listing starts with, followed by `titles`.
Table listing(std::initializer_list<const char *> titles) {
  Table table{.columns = {{"coverage", right}, {"uncovered", right}, {"scope bytes", right}}};
  for (const char *title : titles)
    table.columns.push_back({title, left});
  return table;
}

void add_row(Table &table, const v1::Totals &totals, std::initializer_list<std::string> cells) {
  table.rows.push_back({percent_text(byte_coverage(totals)),
                        count_text(totals.scope_bytes() - totals.covered_bytes()),
                        count_text(totals.scope_bytes())});
  table.rows.back().insert(table.rows.back().end(), cells);
}

void add_listing(Document &document, std::string_view what, const std::string &variant, Table table,
                 uint64_t total) {
  if (table.rows.empty())
    return;
  document.heading(fmt::format("{} under {}, worst first ({} of {})", what, variant,
                               count_text(table.rows.size()), count_text(total)));
  document.table(std::move(table));
}

std::string availability_text(const v1::LineRow &line) {
  return line.available_stops() == line.stops() ? "yes"
         : line.available_stops() == 0
             ? "no"
             : fmt::format("{} of {} stops", line.available_stops(), line.stops());
}

class SourceLines {
public:
  explicit SourceLines(const SourceReader &read) : read(read) {}

  /// Returns an empty string if there is no such line.
  std::string at(const std::string &file, uint32_t line) {
    auto [known, is_new] = lines_by_file.try_emplace(file);
    std::vector<std::string> &lines = known->second;
    if (is_new) {
      std::istringstream text(read(file));
      for (std::string next; std::getline(text, next);)
        lines.push_back(next.substr(0, std::min(next.find('\r'), max_line_bytes)));
      if (!lines.empty())
        lines[0] = without_byte_order_mark(lines[0]).str();
    }
    return line - 1 < lines.size() ? lines[line - 1] : "";
  }

private:
  /// A generated file may be one long line.
  static constexpr size_t max_line_bytes = 200;

  const SourceReader &read;
  std::map<std::string, std::vector<std::string>> lines_by_file;
};

void add_lines(Document &document, const v1::VariableRow &variable, SourceLines &source) {
  if (variable.lines().empty())
    return;
  Table table{.columns = {{"line", right}, {"available"}, {"location"}, {"source"}}};
  for (const v1::LineRow &line : variable.lines())
    table.rows.push_back({std::to_string(line.line()), availability_text(line),
                          line.location() + (line.location_varies() ? ", and others" : ""),
                          source.at(variable.file(), line.line())});
  document.heading(fmt::format("{} in {}, {}", variable_text(variable), variable.function(),
                               place_text(variable.file(), variable.line())));
  document.table(std::move(table));
}

} // namespace

Document describe(const v1::Overview &overview, const v1::Totals &matching,
                  const SourceReader &read_source) {
  Document document = describe(overview.run());
  if (overview.run().detail_expired())
    return document;
  if (matching.variables() != 0) {
    document.heading(fmt::format(
        "{} under {}", count_text(matching.variables(), "variable instance"), overview.variant()));
    document.table(coverage_table(matching));
    if (uint64_t count = matching.variables_without_lines())
      document.paragraph(
          fmt::format("Line coverage leaves out {}, in functions past its limit of size.",
                      count_text(count, "instance")));
    if (matching.source_variables() > 1 && !matching.histogram().empty())
      document.table(histogram_table(matching));
  }

  Table files = listing({"file"});
  for (const v1::FileRow &row : overview.files())
    add_row(files, row.totals(), {row.file()});
  add_listing(document, "Files", overview.variant(), files, overview.total_files());

  Table functions = listing({"place", "function"});
  for (const v1::FunctionRow &row : overview.functions())
    add_row(functions, row.totals(), {place_text(row.file(), row.line()), row.function()});
  add_listing(document, "Functions", overview.variant(), functions, overview.total_functions());

  Table variables = listing({"place", "variable", "function"});
  for (const v1::VariableRow &row : overview.variables())
    add_row(variables, row.totals(),
            {place_text(row.file(), row.line()), variable_text(row), row.function()});
  add_listing(document, "Variables", overview.variant(), variables, overview.total_variables());
  SourceLines source(read_source);
  for (const v1::VariableRow &row : overview.variables())
    add_lines(document, row, source);
  if (!overview.run().variants().empty() && overview.total_variables() == 0)
    document.paragraph("No variable matches.");
  return document;
}

} // namespace dwarfcov
