#include "server/queries/verdicts.h"

#include "metrics/compare/build_variant.h"
#include "server/store/branches.h"
#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/retention.h"
#include "server/store/runs.h"
#include "support/error.h"
#include "support/retry.h"
#include "toolchain/variant_table.h"

#include "llvm/Support/xxhash.h"

#include <map>

namespace dwarfcov {
namespace {

using Point = v1::TrendPoint;

Point not_compared(const std::string &reason) {
  Point verdict;
  verdict.set_verdict(Point::VERDICT_NOT_COMPARED);
  verdict.add_reasons(reason);
  return verdict;
}

} // namespace

/// What all runs of a series have in common.
struct Verdicts::Context {
  int64_t series = 0;
  std::optional<std::string> default_branch;
  /// The gate of the default branch's last run of `ci`, serialized.
  std::string gate;
};

struct Verdicts::StoredVerdict {
  int64_t run;
  std::string variant;
  int64_t nearest_run;
  int64_t gate_checksum;
  std::string verdict;
};

Verdicts::Context Verdicts::context_of(Transaction &tx, int64_t run) {
  Context context{.series = *tx.find("SELECT series FROM runs WHERE id = ?", run)};
  context.default_branch = default_branch(tx, context.series);
  if (Rows last = tx.query("SELECT gate FROM runs WHERE series = ? AND branch = ? AND gate IS NOT "
                           "NULL ORDER BY id DESC LIMIT 1",
                           context.series,
                           context.default_branch ? *context.default_branch
                                                  : most_measured_branch(tx, context.series));
      last.next())
    context.gate = last.text(0);
  return context;
}

llvm::Error Verdicts::compare(Transaction &tx, v1::CompareRequest request, Point &verdict) {
  request.set_max_changes(1);
  request.set_default_limits(true);
  auto compare_in = [&](const char *variant) {
    request.mutable_head()->set_variant(variant);
    return reports.compare(tx, request);
  };
  v1::CompareResponse response;
  if (llvm::Error error =
          (request.head().variant() == build_variant ? compare_build_or_stock(compare_in)
                                                     : reports.compare(tx, request))
              .moveInto(response))
    return error;
  verdict.set_verdict(
      response.verdict() == v1::CompareResponse::VERDICT_REGRESSED ? Point::VERDICT_REGRESSED
      : response.verdict() == v1::CompareResponse::VERDICT_PARTIAL ? Point::VERDICT_PARTIAL
                                                                   : Point::VERDICT_PASSED);
  verdict.set_base_commit(response.base().commit());
  verdict.set_base_run_id(response.base().id());
  verdict.set_compared_variant(response.head_variant());
  *verdict.mutable_reasons() = response.reasons();
  return llvm::Error::success();
}

Point Verdicts::find(Transaction &tx, const Context &context, int64_t run,
                     const std::string &variant, std::vector<StoredVerdict> &fresh) {
  BaseSearch search{.series = context.series,
                    .variant = variant == build_variant ? stock_variant : variant};
  std::string gate = context.gate;
  if (Rows row = tx.query("SELECT (SELECT parent FROM parents WHERE child = commit_id AND position "
                          "= 0), branch, gate FROM runs WHERE id = ?",
                          run);
      row.next()) {
    search.start = row.integer(0);
    // A topic's base is where it left the default branch.
    if (!row.text(1).empty() && row.text(1) != context.default_branch)
      search.branch = context.default_branch.value_or("");
    if (!row.text(2).empty())
      gate = row.text(2);
  }
  std::optional<Base> base = search.start == 0 ? std::nullopt : find_base(tx, search);
  StoredVerdict stored{
      run, variant, base ? base->run : 0, static_cast<int64_t>(llvm::xxh3_64bits(gate)), {}};

  Point verdict;
  if (Rows row = tx.query("SELECT nearest_run, gate_checksum, verdict FROM verdicts WHERE run = ? "
                          "AND variant = ? AND xxh3(verdict) = checksum",
                          run, variant);
      row.next() && verdict.ParseFromString(row.text(2)) &&
      ((row.integer(0) == stored.nearest_run && row.integer(1) == stored.gate_checksum) ||
       has_lost_detail(tx, run) || has_lost_detail(tx, verdict.base_run_id())))
    return verdict;

  verdict = not_compared("No ancestor has a complete run of " + variant + " with its detail.");
  search.head = run;
  if (base)
    base = find_base(tx, search);
  if (base) {
    v1::CompareRequest request;
    request.ParseFromString(gate);
    request.clear_base();
    request.clear_head();
    request.mutable_base()->set_run_id(base->run);
    request.mutable_head()->set_run_id(run);
    request.mutable_head()->set_variant(variant);
    auto work_out = [&]() -> llvm::Expected<Point> {
      Point found;
      std::scoped_lock lock(comparing);
      if (llvm::Error error = compare(tx, request, found))
        return error;
      return found;
    };
    llvm::Expected<LruCache<Point>::Pointer> found =
        recent.get(request.SerializeAsString(), work_out);
    // Damage can be mended, so the cause of a failure is not stored.
    if (!found)
      return not_compared(llvm::toString(found.takeError()));
    verdict = **found;
  }
  stored.verdict = verdict.SerializeAsString();
  fresh.push_back(std::move(stored));
  return verdict;
}

void Verdicts::store(const std::vector<StoredVerdict> &fresh) {
  // Without room on the disk we are only slower.
  if (!fresh.empty())
    llvm::consumeError(guard_store([&] {
      Transaction tx = database.write();
      for (const StoredVerdict &each : fresh)
        tx.execute("INSERT OR REPLACE INTO verdicts SELECT id, ?2, ?3, ?4, ?5, xxh3(?5) FROM runs "
                   "WHERE id = ?1",
                   each.run, each.variant, each.nearest_run, each.gate_checksum,
                   Bytes{each.verdict});
      tx.commit();
      return llvm::Error::success();
    }));
}

void Verdicts::add_to(Transaction &tx, const v1::GetTrendRequest &request, v1::Trend &trend) {
  if (trend.points().empty())
    return;
  const Point &last = *trend.points().rbegin();
  Context context = context_of(tx, last.run_id());
  v1::CompareRequest gate;
  gate.ParseFromString(context.gate);
  trend.set_gate_variant(!gate.head().variant().empty() ? gate.head().variant()
                         : tx.find("SELECT 1 FROM run_variants WHERE run = ? AND variant = ?",
                                   static_cast<int64_t>(last.run_id()), build_variant)
                             ? build_variant
                             : stock_variant);
  llvm::StringRef judged =
      request.judged_variant().empty() ? trend.gate_variant() : request.judged_variant();

  // By variant, so that each head is still in memory as the next one's base.
  std::map<std::string, std::vector<Point *>> by_variant;
  for (Point &point : *trend.mutable_points())
    if (request.verdicts() == v1::GetTrendRequest::VERDICTS_ALL ||
        (request.verdicts() == v1::GetTrendRequest::VERDICTS_ONE_VARIANT &&
         judged.equals_insensitive(point.variant())))
      by_variant[point.variant()].push_back(&point);
  std::vector<StoredVerdict> fresh;
  for (const auto &[variant, points] : by_variant)
    for (Point *point : points)
      point->MergeFrom(find(tx, context, point->run_id(), variant, fresh));
  store(fresh);
}

void Verdicts::judge(Transaction &tx, int64_t run) {
  std::vector<StoredVerdict> fresh;
  Context context = context_of(tx, run);
  for (Rows variants = tx.query("SELECT variant FROM run_variants WHERE run = ?", run);
       variants.next();)
    find(tx, context, run, variants.text(0), fresh);
  store(fresh);
}

llvm::Expected<v1::ExpireResponse> Verdicts::judge_and_expire(const v1::ExpireRequest &request,
                                                              const Viewer &viewer,
                                                              const std::stop_token &stop) {
  if (request.has_keep_detail_days())
    for (std::vector<int64_t> runs = database.read().find_all(
             "SELECT measured_runs.id FROM measured_runs JOIN series ON series.id = series JOIN "
             "projects ON "
             "projects.id = project WHERE expired < ? AND ? IN ('', projects.name)",
             int64_t{detail_expired}, request.project());
         int64_t run : runs)
      if (Transaction tx = database.read();
          !stop.stop_requested() && tx.find("SELECT 1 FROM runs WHERE id = ?", run))
        judge(tx, run);
  return stop.stop_requested() ? v1::ExpireResponse() : expire(database, request, viewer, stop);
}

void Verdicts::judge_run_and_children(int64_t run) {
  Transaction tx = database.read();
  // `backfill` measures a commit after its child, whose base it then becomes.
  for (int64_t each :
       tx.find_all("SELECT id FROM measured_runs WHERE id = ?1 UNION ALL SELECT later.id FROM "
                   "measured_runs AS own"
                   " JOIN parents ON parent = own.commit_id JOIN measured_runs AS later"
                   " ON later.commit_id = child AND later.series = own.series WHERE own.id = ?1",
                   run))
    judge(tx, each);
}

void Verdicts::follow_runs(const std::stop_token &stop) {
  int64_t done = 0;
  auto catch_up = [&] {
    int64_t settled = 0;
    std::vector<int64_t> runs;
    {
      Transaction tx = database.read();
      settled = *tx.find("SELECT coalesce((SELECT min(run) - 1 FROM plans), max(id)) FROM runs");
      runs = tx.find_all("SELECT id FROM measured_runs WHERE id > ? AND expired < ? AND"
                         " NOT EXISTS (SELECT 1 FROM verdicts WHERE run = id) ORDER BY id DESC",
                         done, int64_t{detail_expired});
    }
    for (int64_t run : runs)
      if (!stop.stop_requested())
        judge_run_and_children(run);
    done = settled;
    return llvm::Error::success();
  };
  while (pause_for(std::chrono::seconds(1), stop))
    llvm::consumeError(guard_store(catch_up));
}

} // namespace dwarfcov
