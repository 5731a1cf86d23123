#include "server/jobs/run_summary.h"

#include "metrics/audit/merge.h"
#include "server/store/damage.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {
namespace {

constexpr int listed_mismatches = 100;

llvm::Expected<std::vector<v1::VariantResult>> summarize_run(Database &database, int64_t run,
                                                             const v1::Plan &plan) {
  Transaction tx = database.read();
  llvm::Expected<std::vector<UnitReport>> stock = load_reports(tx, run, stock_variant);
  if (!stock)
    return stock.takeError();
  std::vector<v1::VariantResult> variants;
  if (stock->empty())
    return variants;
  for (v1::VariantResult variant : plan.variants()) {
    llvm::Expected<std::vector<UnitReport>> units =
        variant.name() == stock_variant ? *stock : load_reports(tx, run, variant.name());
    if (!units)
      return units.takeError();
    if (llvm::Error error = summarize_variant(*units, *stock, variant))
      return error;
    variants.push_back(std::move(variant));
  }
  return variants;
}

} // namespace

llvm::Error summarize_variant(const std::vector<UnitReport> &units,
                              const std::vector<UnitReport> &stock, v1::VariantResult &variant) {
  for (const auto &[unit, reference] : llvm::zip(units, stock))
    if (variant.debug_only() && unit.report->code_digest() != reference.report->code_digest() &&
        variant.code_mismatches_size() < listed_mismatches)
      variant.add_code_mismatches(unit.unit);
  llvm::Expected<RunReport> merged = merge_units(units);
  if (!merged)
    return merged.takeError();
  *variant.mutable_totals() = merged->totals();
  variant.set_code_digest(merged->code_digest());
  *variant.mutable_sizes() = merge_sizes(units);
  return summarize_audits(units, *merged, variant);
}

std::optional<v1::Run::State> finalize_run(Database &database, int64_t run, const v1::Plan &plan) {
  std::vector<v1::VariantResult> variants;
  std::string note = llvm::toString(summarize_run(database, run, plan).moveInto(variants));
  Transaction tx = database.write();
  v1::Run::State state = variants.empty() ? v1::Run::STATE_FAILED
                         : tx.find("SELECT failed_units FROM runs WHERE id = ?", run) != 0
                             ? v1::Run::STATE_PARTIAL
                             : v1::Run::STATE_COMPLETE;
  bool ended = end_run(tx, run, state, variants, note);
  if (ended) {
    fail_replaced_damaged_runs(tx, run);
    rank_ended_run(tx, run);
  }
  tx.commit();
  return ended ? std::optional(state) : std::nullopt;
}

} // namespace dwarfcov
