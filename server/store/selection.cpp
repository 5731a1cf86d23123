#include "server/store/selection.h"

#include "server/store/branches.h"
#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "support/error.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

namespace dwarfcov {
namespace {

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
  // Whether the series has the default branch, whether `ci` has judged it there, and its last run.
  std::multimap<std::tuple<bool, bool, int64_t>, Series, std::greater<>> found;
  std::vector<std::string> others;
  for (Rows rows = tx.query(
           "SELECT id, name FROM series WHERE project = ? AND"
           " EXISTS (SELECT 1 FROM measured_runs WHERE series = series.id) ORDER BY id DESC",
           *project);
       rows.next();) {
    if (!name.empty() && rows.text(1) != name) {
      if (others.size() < 10)
        others.push_back(rows.text(1));
      continue;
    }
    int64_t id = rows.integer(0);
    std::optional<std::string> own = default_branch(tx, id);
    std::string branch = own ? *own : most_measured_branch(tx, id);
    // Series of one name differ in their version of the metrics, and there the last run decides.
    bool is_gated =
        name.empty() &&
        tx.find("SELECT 1 FROM runs WHERE series = ? AND branch = ? AND gate IS NOT NULL", id,
                branch);
    int64_t last = *tx.find(
        "SELECT id FROM measured_runs WHERE series = ? AND +branch = ? ORDER BY id DESC LIMIT 1",
        id, branch);
    found.emplace(std::tuple(own.has_value(), is_gated, last),
                  Series{id, *project, rows.text(1), branch});
  }
  if (!found.empty()) {
    auto sorted = llvm::make_second_range(found);
    return std::vector<Series>(sorted.begin(), sorted.end());
  }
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

namespace {

/// Returns the runs that have the same commit, sources and flags as `run`, the best first.
std::vector<int64_t> runs_like(Transaction &tx, int64_t run) {
  return tx.find_all("SELECT other.id FROM measured_runs AS own JOIN measured_runs AS other USING "
                     "(commit_id, series, inputs_digest)"
                     " WHERE own.id = ?1 AND (other.state = 'complete' OR own.state != 'complete') "
                     "ORDER BY other.id = ?1 DESC, other.id DESC",
                     run);
}

llvm::Expected<v1::Run> select_by_id(Transaction &tx, const v1::RunSelector &selector) {
  llvm::Expected<v1::Run> run = load_run(tx, selector.run_id(), selector.run_key());
  std::vector<int64_t> alike =
      run && selector.with_other_runs() ? runs_like(tx, run->id()) : std::vector<int64_t>();
  return alike.size() > 1 ? load_best_match(tx, alike, selector) : std::move(run);
}

llvm::Expected<v1::Run> select_latest(Transaction &tx, const std::vector<Series> &candidates,
                                      const v1::RunSelector &selector) {
  if (llvm::Error error = check_name(selector.branch(), "branch", /*required=*/false))
    return error;
  for (const Series &series : candidates) {
    const std::string &branch = selector.branch().empty() ? series.branch : selector.branch();
    std::optional<int64_t> tip = tip_of_branch(tx, series.id, branch);
    if (!tip)
      continue;
    std::vector<int64_t> runs = runs_of_commit(tx, series.id, *tip);
    llvm::Expected<v1::Run> run = load_best_match(tx, runs, selector);
    std::optional<int64_t> failure =
        failure_after(tx, series.id, branch, *tip, std::ranges::max(runs));
    if (!run || !failure)
      return run;
    llvm::Expected<v1::Run> failed = load_run(tx, *failure);
    // The work tree's older results must not stand in for sources that no longer compile.
    if (!failed || failed->commit() == worktree_commit)
      return failed;
    v1::FailedRun &newer = *run->mutable_newer_failure();
    newer.set_run_id(failed->id());
    newer.set_commit(failed->commit());
    newer.set_state(failed->state());
    return run;
  }
  return fail(ErrorKind::not_found, "nothing is recorded on branch '" + selector.branch() + "'");
}

} // namespace

llvm::Error add_other_runs(Transaction &tx, v1::Run &run) {
  for (int64_t other : runs_like(tx, run.id())) {
    llvm::Expected<std::vector<v1::VariantResult>> variants = load_variants(tx, other);
    if (!variants)
      return variants.takeError();
    for (const v1::VariantResult &variant : *variants) {
      auto own =
          std::ranges::find(*run.mutable_variants(), variant.name(), &v1::VariantResult::name);
      if (own == run.mutable_variants()->end())
        *run.add_variants() = variant;
      else
        for (const v1::Audit &audit : variant.audits())
          if (std::ranges::count(own->audits(), audit.name(), &v1::Audit::name) == 0)
            *own->add_audits() = audit;
    }
  }
  return llvm::Error::success();
}

llvm::Expected<v1::Run> select_run(Transaction &tx, const v1::RunSelector &selector) {
  if (selector.run_id() != 0)
    return select_by_id(tx, selector);
  llvm::Expected<std::vector<Series>> series =
      find_series(tx, selector.project(), selector.series());
  if (!series) {
    llvm::Error error = series.takeError();
    // Where every run so far has failed, the last one's message is all that there is to show.
    std::optional<int64_t> failed =
        tx.find("SELECT runs.id FROM runs JOIN series ON series.id = series JOIN projects ON "
                "projects.id = series.project"
                " JOIN commits ON commits.id = commit_id WHERE projects.name = ? AND ? IN ('', "
                "series.name) AND"
                " ? IN ('', commits.name, branch) AND state = 'failed' AND recorded ORDER BY "
                "runs.id DESC LIMIT 1",
                selector.project(), selector.series(), selector.commit());
    if (!failed || !has_kind(error, {ErrorKind::not_found}))
      return error;
    llvm::consumeError(std::move(error));
    return load_run(tx, *failed);
  }
  if (selector.commit().empty())
    return select_latest(tx, *series, selector);
  llvm::Expected<int64_t> commit = find_commit(tx, *series, selector.commit());
  if (!commit)
    return commit.takeError();
  if (!tx.find("SELECT 1 FROM commits WHERE id = ? AND name = ?", *commit, selector.commit()) &&
      llvm::any_of(*series, [&](const Series &each) {
        return tip_of_branch(tx, each.id, selector.commit());
      })) {
    v1::RunSelector of_branch = selector;
    of_branch.set_branch(selector.commit());
    return select_latest(tx, *series, of_branch);
  }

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
