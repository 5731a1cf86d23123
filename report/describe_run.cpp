#include "report/describe.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

using enum Table::Align;

const v1::VariantResult *find_variant(const v1::Run &run, std::string_view name) {
  auto found = std::ranges::find(run.variants(), name, &v1::VariantResult::name);
  return found == run.variants().end() ? nullptr : &*found;
}

std::string state_text(const v1::Run &run) {
  const v1::Progress &progress = run.progress();
  switch (run.state()) {
  case v1::Run::STATE_RUNNING:
    return fmt::format("RUNNING: {} of {} finished.", count_text(progress.finished()),
                       count_text(progress.units(), "unit"));
  case v1::Run::STATE_PARTIAL:
    if (progress.failed() == 0)
      return "PARTIAL: some of the input could not be read, and is not counted.";
    return fmt::format("PARTIAL: {} of {} failed, and the figures are of the rest.",
                       count_text(progress.failed()), count_text(progress.units(), "unit"));
  case v1::Run::STATE_FAILED:
    return "FAILED: nothing could be measured.";
  case v1::Run::STATE_CANCELLED:
    return "CANCELLED: there are no results.";
  default:
    return "";
  }
}

Table variant_table(const v1::Run &run, const v1::VariantResult &stock) {
  Table table{.columns = {{"variant", left},
                          {"variables", right},
                          {"scope bytes", right},
                          {"covered bytes", right},
                          {"coverage", right},
                          {"vs stock", right},
                          {"code", left}}};
  for (const v1::VariantResult &variant : run.variants()) {
    const v1::Totals &totals = variant.totals();
    bool is_stock = &variant == &stock;
    table.rows.push_back(
        {variant.name(), count_text(totals.variables()), count_text(totals.scope_bytes()),
         count_text(totals.covered_bytes()), percent_text(byte_coverage(totals)),
         is_stock ? "" : change_text(byte_coverage(stock.totals()), byte_coverage(totals)),
         is_stock                                       ? ""
         : !variant.code_mismatches().empty()           ? "DIFFERS, and must not"
         : variant.code_digest() == stock.code_digest() ? "identical"
                                                        : "differs"});
  }
  return table;
}

/// The columns that every listing starts with, and then its own.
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

} // namespace

Document describe(const v1::Run &run) {
  Document document;
  document.heading(fmt::format("{} at {}, {}, {}", run.project(), commit_text(run.commit()),
                               run.series(), count_text(run.progress().units(), "unit")));
  if (std::string state = state_text(run); !state.empty())
    document.paragraph(state);
  if (const v1::VariantResult *stock = find_variant(run, "stock"))
    document.table(variant_table(run, *stock));

  const v1::VariantResult *propagate = find_variant(run, "propagate");
  const v1::VariantResult *backup = find_variant(run, "backup");
  if (propagate && backup && backup->totals().scope_bytes() != 0)
    document.paragraph(fmt::format(
        "Backup-location gain: {} points (backup less propagate)",
        change_text(byte_coverage(propagate->totals()), byte_coverage(backup->totals()))));
  return document;
}

Document describe(const v1::Overview &overview) {
  Document document = describe(overview.run());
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
  if (!overview.run().variants().empty() && overview.total_variables() == 0)
    document.paragraph("No variable matches.");
  return document;
}

} // namespace dwarfcov
