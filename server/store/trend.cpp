#include "server/store/trend.h"

#include "server/store/ancestry.h"
#include "server/store/branches.h"
#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "server/store/selection.h"
#include "support/limits.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"

#include <map>
#include <set>

namespace dwarfcov {
namespace {

constexpr size_t default_commits = 100;
constexpr size_t max_commits = 1000;

/// What a point was measured with: the compiler, the plugin and the flags.
using Conditions = std::array<std::string, 3>;
constexpr std::array<const char *, 3> condition_names = {"compiler", "plugin", "flags"};

Conditions conditions_of(const v1::Setup &setup, const v1::VariantResult &variant) {
  bool uses_plugin = variant.debug_only() && variant.name() != stock_variant;
  std::set<std::string> flags(setup.flags().begin(), setup.flags().end());
  return {variant.name() == build_variant ? llvm::join(setup.build_compilers(), ",")
                                          : setup.toolchain().digest(),
          uses_plugin ? setup.plugin_version() : "",
          llvm::join(flags, " ") + " " + llvm::join(variant.flags(), " ")};
}

/// Adds to `point` the audits that only an earlier run of its commit has made.
void add_other_audits(const v1::VariantResult &earlier, v1::TrendPoint &point) {
  for (const v1::Audit &audit : earlier.audits())
    if (std::ranges::count(point.audits(), audit.name(), &v1::Audit::name) == 0)
      *point.add_audits() = audit;
}

/// A trend ends with the uncommitted changes that were last measured on top of the branch's tip.
std::optional<int64_t> end_of_trend(Transaction &tx, int64_t series, const std::string &branch) {
  std::optional<int64_t> tip = tip_of_branch(tx, series, branch);
  if (!tip)
    return tip;
  return tx
      .find("SELECT child FROM parents JOIN commits ON id = child WHERE parent = ? AND"
            " name = ? AND ? = (SELECT branch FROM measured_runs WHERE commit_id = child AND"
            " series = ? ORDER BY id DESC LIMIT 1)",
            *tip, worktree_commit, branch, series)
      .value_or(*tip);
}

class TrendBuilder {
public:
  TrendBuilder(Transaction &tx, const v1::GetTrendRequest &request) : tx(tx), request(request) {}

  llvm::Error add_commit(int64_t series, const History::Entry &entry, v1::Trend &trend) {
    std::map<std::string, v1::TrendPoint *> points;
    for (int64_t run : runs_of_commit(tx, series, entry.commit)) {
      llvm::Expected<v1::Setup> setup = load_setup(tx, run);
      if (!setup)
        return setup.takeError();
      llvm::Expected<std::vector<v1::VariantResult>> variants = load_variants(tx, run);
      if (!variants)
        return variants.takeError();
      bool has_fewer_units = has_fewer_units_than_before(tx, run);
      Rows row = tx.query("SELECT name, time, subject, state = 'partial' FROM runs"
                          " JOIN commits ON commits.id = commit_id WHERE runs.id = ?",
                          run);
      row.next();
      for (const v1::VariantResult &variant : *variants) {
        if (!is_wanted(variant.name()))
          continue;
        if (points.contains(variant.name())) {
          add_other_audits(variant, *points[variant.name()]);
          continue;
        }
        v1::TrendPoint &point = *trend.add_points();
        points[variant.name()] = &point;
        point.set_fewer_units(has_fewer_units);
        point.set_commit(row.text(0));
        point.set_time(row.integer(1));
        point.set_subject(row.text(2));
        point.set_partial(row.integer(3));
        point.set_run_id(run);
        point.set_variant(variant.name());
        point.set_placed_by_time(entry.placed_by_time);
        *point.mutable_totals() = variant.totals();
        *point.mutable_sizes() = variant.sizes();
        *point.mutable_audits() = variant.audits();
        mark_changes(conditions_of(*setup, variant), point);
      }
    }
    return llvm::Error::success();
  }

  llvm::Error check_every_variant_was_found() const {
    for (const std::string &name : request.variants())
      if (llvm::none_of(llvm::make_first_range(previous),
                        [&](llvm::StringRef found) { return found.equals_insensitive(name); }))
        return fail(ErrorKind::not_found, "variant '" + name.substr(0, limits::name_bytes) +
                                              "' was not measured at any of these commits");
    return llvm::Error::success();
  }

private:
  bool is_wanted(llvm::StringRef name) const {
    return request.variants().empty() ||
           llvm::any_of(request.variants(),
                        [&](const std::string &wanted) { return name.equals_insensitive(wanted); });
  }

  void mark_changes(const Conditions &now, v1::TrendPoint &point) {
    Conditions &before = previous.try_emplace(point.variant(), now).first->second;
    for (size_t i = 0; i < now.size(); ++i)
      if (now[i] != before[i])
        point.add_changes(condition_names[i]);
    before = now;
  }

  Transaction &tx;
  const v1::GetTrendRequest &request;
  std::map<std::string, Conditions> previous;
};

} // namespace

llvm::Expected<v1::Trend> load_trend(Transaction &tx, const v1::GetTrendRequest &request) {
  if (llvm::Error error = limits::check(request.limit(), max_commits, "commits in a trend"))
    return error;
  if (llvm::Error error = check_name(request.branch(), "branch", /*required=*/false))
    return error;
  llvm::Expected<std::vector<Series>> candidates =
      find_series(tx, request.project(), request.series());
  if (!candidates)
    return candidates.takeError();

  for (const Series &series : *candidates) {
    std::string branch = request.without_branch()   ? ""
                         : request.branch().empty() ? series.branch
                                                    : request.branch();
    std::optional<int64_t> head = end_of_trend(tx, series.id, branch);
    if (!head && request.commit().empty())
      continue;
    if (!request.commit().empty())
      if (llvm::Error error = find_commit(tx, {series}, request.commit()).moveInto(head))
        return error;
    History history = load_history(tx, series.id, branch, *head,
                                   request.limit() != 0        ? request.limit()
                                   : request.since_time() != 0 ? max_commits
                                                               : default_commits);
    if (request.since_time() != 0 &&
        std::erase_if(history.entries, [&](const History::Entry &entry) {
          return tx.find("SELECT time FROM commits WHERE id = ?", entry.commit) <
                 request.since_time();
        }))
      history.truncated = false;
    v1::Trend trend;
    trend.set_project(request.project());
    trend.set_series(series.name);
    trend.set_branch(branch);
    trend.set_truncated(history.truncated);
    TrendBuilder builder(tx, request);
    for (const History::Entry &entry : history.entries)
      if (llvm::Error error = builder.add_commit(series.id, entry, trend))
        return error;
    if (history.entries.empty() && request.since_time() != 0)
      return fail(ErrorKind::not_found, "no measured commit is that recent");
    if (llvm::Error error = builder.check_every_variant_was_found())
      return error;
    return trend;
  }
  return fail(ErrorKind::not_found, "nothing is recorded on branch '" + request.branch() + "'");
}

} // namespace dwarfcov
