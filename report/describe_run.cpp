// Describes a run: its state, and the totals of its variants side by side.
#include "dwarfcov/v1/explain.pb.h"
#include "metrics/model/figures.h"
#include "report/audits.h"
#include "report/describe.h"
#include "report/wording.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/STLExtras.h"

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
                          {"coverage", right},
                          {"vs stock", right}}};
  auto shares = llvm::make_filter_range(
      figures(), [](const Figure &figure) { return figure.display.compares_variants; });
  for (const Figure &figure : shares)
    table.columns.push_back({figure.display.label, right});
  table.columns.insert(table.columns.end(),
                       {{"code bytes", right}, {"list bytes", right}, {"code", left}});

  for (const v1::VariantResult &variant : run.variants()) {
    const v1::Totals &totals = variant.totals();
    bool is_stock = &variant == &stock;
    std::vector<std::string> &row = table.rows.emplace_back();
    row = {variant.name(), count_text(totals.variables()), count_text(totals.scope_bytes()),
           percent_text(byte_coverage(totals)),
           is_stock ? "" : change_text(byte_coverage(stock.totals()), byte_coverage(totals))};
    for (const Figure &figure : shares)
      row.push_back(percent_text(share_of(figure, totals)));
    row.insert(row.end(), {count_text(variant.sizes().code_bytes()),
                           count_text(variant.sizes().location_list_bytes()),
                           is_stock                             ? ""
                           : !variant.code_mismatches().empty() ? "DIFFERS, and must not"
                           : variant.code_digest() == stock.code_digest()
                               ? "identical"
                               : "differs, " + growth_text(stock.sizes().code_bytes(),
                                                           variant.sizes().code_bytes())});
  }
  return table;
}

void add_missing_figures(Document &document, const v1::Run &run) {
  std::vector<const char *> names;
  for (const Figure &figure : figures())
    if (llvm::any_of(run.variants(), [&](const v1::VariantResult &variant) {
          return !figure.value_in(variant.totals());
        }))
      names.push_back(figure.field.name);
  if (!names.empty())
    document.paragraph(
        fmt::format("Not recorded, since an older dwarfcov measured some or all of this run: {}.",
                    fmt::join(names, ", ")));
}

} // namespace

Document start_describing(const v1::Run &run) {
  Document document;
  document.heading(fmt::format("{} at {}, {}, {}", run.project(), commit_text(run.commit()),
                               run.series(), count_text(run.progress().units(), "unit")));
  if (std::string state = state_text(run); !state.empty())
    document.paragraph(state);
  if (run.outranked_by() != 0)
    document.paragraph(
        fmt::format("This is run {}. Run {} measured more, and holds the commit's results.",
                    run.id(), run.outranked_by()));
  if (const v1::FailedRun &newer = run.newer_failure(); run.has_newer_failure())
    document.paragraph(
        fmt::format("A newer run, of {}, is {}. `dwarfcov show --run {}` has its message.",
                    commit_text(newer.commit()),
                    newer.state() == v1::Run::STATE_FAILED ? "FAILED" : "PARTIAL", newer.run_id()));
  if (!run.hold_up().empty())
    document.paragraph("It is held up: " + run.hold_up() + ".");
  if (run.detail_expired())
    document.paragraph("Its detail has expired: only the totals are kept.");
  return document;
}

Document describe(const v1::Run &run) {
  Document document = start_describing(run);
  if (const v1::VariantResult *stock = find_variant(run, stock_variant)) {
    document.table(variant_table(run, *stock));
    add_missing_figures(document, run);
    add_disabled_passes(document, run, *stock);
  }
  add_audit_summaries(document, run);

  const v1::VariantResult *propagate = find_variant(run, no_backup_variant);
  const v1::VariantResult *backup = find_variant(run, backup_variant);
  if (propagate && backup && backup->totals().scope_bytes() != 0)
    document.paragraph(fmt::format(
        "Backup-location gain: {} points (backup less propagate)",
        change_text(byte_coverage(propagate->totals()), byte_coverage(backup->totals()))));
  return document;
}

Document describe(const v1::TargetRuns &targets) {
  Document document;
  Table table{.columns = {{"variant", left}}};
  std::vector<std::string> names;
  for (const v1::Run &run : targets.runs()) {
    table.columns.push_back({run.setup().target(), right});
    for (const v1::VariantResult &variant : run.variants())
      if (!llvm::is_contained(names, variant.name()))
        names.push_back(variant.name());
  }
  auto coverage = [](const v1::Run &run, std::string_view name) {
    const v1::VariantResult *variant = find_variant(run, name);
    return variant ? byte_coverage(variant->totals()) : std::nullopt;
  };
  auto add_row = [&](const std::string &title, auto cell) {
    table.rows.push_back({title});
    llvm::append_range(table.rows.back(), llvm::map_range(targets.runs(), cell));
  };
  for (const std::string &name : names)
    add_row(name, [&](const v1::Run &run) { return percent_text(coverage(run, name)); });
  auto add_gain = [&](const std::string &title, const std::string &from, const std::string &to) {
    if (llvm::is_contained(names, from) && llvm::is_contained(names, to))
      add_row(title, [&](const v1::Run &run) {
        return change_text(coverage(run, from), coverage(run, to));
      });
  };
  add_gain("backup-location gain", no_backup_variant, backup_variant);
  for (const std::string &name : names)
    if (name != stock_variant &&
        (name == best_variant || !find_built_in_variant(name) || name == "keep"))
      add_gain(name + " less stock", stock_variant, name);

  const v1::Run &first = targets.runs(0);
  document.heading(fmt::format("{} at {}: byte coverage, and gains in points", first.project(),
                               commit_text(first.commit())));
  document.table(std::move(table));
  for (const v1::Run &run : targets.runs()) {
    if (std::string state = state_text(run); !state.empty())
      document.paragraph(run.setup().target() + " is " + state);
    if (llvm::any_of(run.variants(), std::mem_fn(&v1::VariantResult::audits_size))) {
      document.heading(run.series());
      add_audit_summaries(document, run);
    }
  }
  return document;
}

} // namespace dwarfcov
