#include "server/queries/trend_selection.h"

#include "metrics/model/filter.h"
#include "metrics/model/run_report.h"
#include "server/store/blobs.h"
#include "server/store/retention.h"
#include "support/error.h"

#include <map>
#include <set>

namespace dwarfcov {
namespace {

using SharedReport = std::shared_ptr<const v1::ObjectReport>;

/// Works out the selection's totals in one variant, for one run after another.
class SelectionTotals {
public:
  SelectionTotals(const v1::Filter &filter, const Matcher &matcher)
      : filter(filter), matcher(matcher) {}

  llvm::Error write_to(Transaction &tx, v1::TrendPoint &point) {
    std::map<int64_t, SharedReport> current;
    std::vector<SharedReport> reports;
    for (int64_t blob : tx.find_all("SELECT report FROM run_units JOIN unit_reports USING (unit) "
                                    "WHERE run = ? AND variant = ? ORDER BY report",
                                    static_cast<int64_t>(point.run_id()), point.variant())) {
      if (!known.contains(blob))
        if (llvm::Error error = load(tx, blob).moveInto(known[blob]))
          return within("run " + llvm::Twine(point.run_id()), std::move(error));
      current[blob] = known[blob];
      if (known[blob])
        reports.push_back(known[blob]);
    }
    known = std::move(current);
    if (!totals || reports != previous) {
      llvm::Expected<RunReport> merged = RunReport::merge(previous = std::move(reports));
      if (!merged)
        return merged.takeError();
      totals = llvm::cantFail(merged->totals(filter));
    }
    *point.mutable_totals() = *totals;
    return llvm::Error::success();
  }

private:
  /// Returns null for a report that has no bearing on the selection.
  llvm::Expected<SharedReport> load(Transaction &tx, int64_t blob) const {
    Rows row = tx.query("SELECT digest FROM blobs WHERE id = ?", blob);
    llvm::Expected<std::string> content = load_blob(tx, row.next() ? row.text(0) : "");
    if (!content)
      return content.takeError();
    auto report = std::make_shared<v1::ObjectReport>();
    if (!report->ParseFromString(*content))
      return fail(ErrorKind::internal, "a stored report is damaged");
    uint64_t count_sum = 0;
    llvm::Expected<UnitTables> tables = UnitTables::open(report, count_sum);
    if (!tables)
      return tables.takeError();
    for (int function = 0; function < report->functions().name_size(); ++function)
      if (matcher.matches(tables->function_key(function)))
        return report;
    if (report->supplied().function_size() == 0 && report->groups().name_size() == 0)
      return nullptr;
    auto rest = std::make_shared<v1::ObjectReport>();
    rest->set_source(report->source());
    rest->set_code_digest(report->code_digest());
    rest->set_strings(report->groups().name_size() == 0 ? "" : report->strings());
    *rest->mutable_groups() = report->groups();
    *rest->mutable_supplied() = report->supplied();
    *rest->mutable_supplied_if() = report->supplied_if();
    return rest;
  }

  const v1::Filter &filter;
  const Matcher &matcher;
  /// The reports of the run before, by blob.
  std::map<int64_t, SharedReport> known;
  std::vector<SharedReport> previous;
  std::optional<v1::Totals> totals;
};

} // namespace

llvm::Error narrow_trend(Transaction &tx, const v1::Filter &filter, v1::Trend &trend) {
  llvm::Expected<Matcher> matcher = Matcher::create(filter);
  if (!matcher)
    return matcher.takeError();
  std::set<std::string> expired;
  llvm::erase_if(*trend.mutable_points(), [&](const v1::TrendPoint &point) {
    bool has_expired = has_lost_detail(tx, point.run_id());
    if (has_expired)
      expired.insert(point.commit());
    return has_expired;
  });
  trend.set_expired_commits(expired.size());

  std::map<std::string, std::vector<v1::TrendPoint *>> by_variant;
  for (v1::TrendPoint &point : *trend.mutable_points())
    by_variant[point.variant()].push_back(&point);
  for (const auto &[variant, points] : by_variant) {
    SelectionTotals totals(filter, *matcher);
    for (v1::TrendPoint *point : points) {
      if (llvm::Error error = totals.write_to(tx, *point))
        return error;
      // These are of the whole run.
      point->clear_sizes();
      point->clear_audits();
    }
  }
  if (llvm::all_of(trend.points(),
                   [](const v1::TrendPoint &point) { return point.totals().variables() == 0; }))
    return fail(
        ErrorKind::not_found,
        "no variable at any of these commits is in " +
            (filter.function().empty() ? "" : "a function '" + filter.function() + "' of ") +
            (filter.path().empty() ? "any file" : "'" + filter.path() + "'"));
  return llvm::Error::success();
}

} // namespace dwarfcov
