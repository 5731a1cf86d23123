#include "server/store/selection.h"

#include "server/store/branches.h"
#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "support/error.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

/// Returns the commit that got its results last, ignoring outranked runs and uncommitted changes.
int64_t latest_commit(Transaction &tx, int64_t series) {
  int64_t commit = 0;
  for (Rows rows = tx.query("SELECT measured_runs.id, commit_id, name = ? FROM measured_runs JOIN"
                            " commits ON commits.id = commit_id WHERE series = ?"
                            " ORDER BY measured_runs.id DESC",
                            worktree_commit, series);
       rows.next();) {
    commit = rows.integer(1);
    if (!rows.integer(2) && !outranking_run(tx, rows.integer(0)))
      break;
  }
  return commit;
}

/// The first of `runs` that has the selector's variant and audit, or else its variant.
llvm::Expected<v1::Run> load_best_match(Transaction &tx, const std::vector<int64_t> &runs,
                                        const v1::RunSelector &selector) {
  std::optional<int64_t> with_variant;
  for (int64_t run : runs) {
    llvm::Expected<std::vector<v1::VariantResult>> variants = load_variants(tx, run);
    if (!variants)
      return variants.takeError();
    for (const v1::VariantResult &variant : *variants) {
      if (!llvm::StringRef(variant.name())
               .equals_insensitive(selector.variant().empty() ? stock_variant : selector.variant()))
        continue;
      if (selector.audit().empty() ||
          std::ranges::count(variant.audits(), selector.audit(), &v1::Audit::name) != 0)
        return load_run(tx, run);
      with_variant = with_variant.value_or(run);
    }
  }
  return load_run(tx, with_variant.value_or(runs.front()));
}

} // namespace

llvm::Expected<std::vector<Series>> find_series(Transaction &tx, const std::string &project_name,
                                                const std::string &name) {
  llvm::Expected<int64_t> project = find_project(tx, project_name);
  if (!project)
    return project.takeError();
  if (llvm::Error error = check_name(name, "series", /*required=*/false))
    return error;
  std::vector<Series> found;
  std::vector<std::string> others;
  for (Rows rows = tx.query(
           "SELECT series.id, name, branch FROM series JOIN runs ON runs.id = (SELECT id FROM"
           " measured_runs WHERE measured_runs.series = series.id ORDER BY id DESC LIMIT 1)"
           " WHERE project = ? ORDER BY runs.id DESC",
           *project);
       rows.next();) {
    if (name.empty() || rows.text(1) == name)
      found.push_back({rows.integer(0), *project, rows.text(1), rows.text(2)});
    else if (others.size() < 10)
      others.push_back(rows.text(1));
  }
  if (!found.empty())
    return found;
  if (others.empty())
    return fail(ErrorKind::not_found, "the project has no run with results");
  return fail(ErrorKind::not_found,
              "series '" + name + "' is not recorded; the project has " + llvm::join(others, ", "));
}

llvm::Expected<int64_t> find_commit(Transaction &tx, const std::vector<Series> &series,
                                    const std::string &name) {
  if (llvm::Error error = check_name(name, "commit", /*required=*/true))
    return error;
  int64_t project = series.front().project;
  if (auto id = tx.find("SELECT id FROM commits WHERE project = ? AND name = ?", project, name))
    return *id;
  for (const Series &candidate : series)
    if (std::optional<int64_t> id = tip_of_branch(tx, candidate.id, name))
      return *id;
  if (name.size() >= 4 && llvm::all_of(name, llvm::isHexDigit)) {
    Rows rows = tx.query("SELECT id FROM commits WHERE project = ?1 AND name >= lower(?2)"
                         " AND name < lower(?2) || 'g' AND length(name) >= 40 LIMIT 2",
                         project, name);
    if (rows.next()) {
      int64_t id = rows.integer(0);
      if (rows.next())
        return llvm::createStringError("several commits start with '" + name +
                                       "'; give more of it");
      return id;
    }
  }
  return fail(ErrorKind::not_found, "commit '" + name + "' is not recorded");
}

llvm::Expected<v1::Run> select_run(Transaction &tx, const v1::RunSelector &selector) {
  if (selector.run_id() != 0)
    return load_run(tx, selector.run_id(), selector.run_key());
  llvm::Expected<std::vector<Series>> series =
      find_series(tx, selector.project(), selector.series());
  if (!series)
    return series.takeError();
  llvm::Expected<int64_t> commit = selector.commit().empty()
                                       ? latest_commit(tx, series->front().id)
                                       : find_commit(tx, *series, selector.commit());
  if (!commit)
    return commit.takeError();

  std::vector<int64_t> runs;
  for (const Series &candidate : *series)
    if (std::vector<int64_t> found = runs_of_commit(tx, candidate.id, *commit);
        !found.empty() && (runs.empty() || found.front() > runs.front()))
      runs = std::move(found);
  // The work tree's older results must not stand in for sources that no longer compile.
  if (Rows latest = tx.query(
          "SELECT runs.id, state = 'failed' AND commits.name = ?3 FROM runs JOIN series"
          " ON series.id = series JOIN commits ON commits.id = commit_id WHERE commit_id = ?1 AND"
          " recorded AND state != 'cancelled' AND ?2 IN ('', series.name)"
          " ORDER BY runs.id DESC LIMIT 1",
          *commit, selector.series(), worktree_commit);
      latest.next() && (latest.integer(1) || runs.empty()))
    return load_run(tx, latest.integer(0));
  if (runs.empty())
    return fail(ErrorKind::not_found,
                "commit '" + selector.commit() + "' is not recorded" +
                    (selector.series().empty() ? "" : " in series '" + selector.series() + "'"));
  return load_best_match(tx, runs, selector);
}

} // namespace dwarfcov
