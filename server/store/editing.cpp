#include "server/store/editing.h"

#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "support/error.h"

#include <set>

namespace dwarfcov {
namespace {

constexpr size_t listed_runs = 20;

/// A running run needs the project's uploads, and knows the project by its name.
llvm::Error require_idle(Transaction &tx, int64_t project) {
  if (auto run = tx.find("SELECT run FROM plans CROSS JOIN runs ON runs.id = run JOIN series ON "
                         "series.id = series WHERE project = ?",
                         project))
    return fail(
        ErrorKind::not_ready,
        "run " + llvm::Twine(*run) +
            " of this project is still running, so nothing was changed; wait for it, or cancel it");
  return llvm::Error::success();
}

/// Returns the project's runs, newest first. An empty `series` or `branch` stands for all.
std::vector<int64_t> find_runs(Transaction &tx, int64_t project, const std::string &series,
                               const std::string &branch) {
  return tx.find_all("SELECT runs.id FROM runs JOIN series ON series.id = series WHERE project = ? "
                     "AND ? IN ('', name) AND ? IN ('', branch)"
                     " ORDER BY runs.id DESC",
                     project, series, branch);
}

/// Finds the runs of the series or branch that `request` names, or else all of the project's.
template <typename Request>
llvm::Expected<std::vector<int64_t>> runs_of_part(Transaction &tx, int64_t project,
                                                  const Request &request) {
  if (!request.has_series() && !request.has_branch())
    return find_runs(tx, project, "", "");
  std::string kind = request.has_series() ? "series" : "branch",
              name = request.series() + request.branch();
  if (llvm::Error error = check_name(name, kind, /*required=*/true))
    return error;
  std::vector<int64_t> runs = find_runs(tx, project, request.series(), request.branch());
  if (runs.empty())
    return fail(ErrorKind::not_found, "the project has no " + kind + " '" + name + "'");
  return runs;
}

/// Returns how many units went with the runs.
uint64_t remove_runs_and_units(Transaction &tx, const std::vector<int64_t> &runs) {
  // Without this index, SQLite would read the whole table to check each unit that goes.
  tx.execute("CREATE INDEX run_units_by_unit ON run_units (unit)");
  for (int64_t run : runs)
    for (const char *sql :
         {"DELETE FROM verdicts WHERE run = ?", "DELETE FROM run_variants WHERE run = ?",
          "DELETE FROM run_units WHERE run = ?", "DELETE FROM runs WHERE id = ?"})
      tx.execute(sql, run);
  std::vector<int64_t> units = tx.find_all(
      "SELECT id FROM units WHERE NOT EXISTS (SELECT 1 FROM run_units WHERE unit = id)");
  for (int64_t unit : units)
    for (const char *sql :
         {"DELETE FROM unit_reports WHERE unit = ?", "DELETE FROM unit_sources WHERE unit = ?",
          "DELETE FROM units WHERE id = ?"})
      tx.execute(sql, unit);
  tx.execute("DROP INDEX run_units_by_unit");
  return units.size();
}

/// Removes each of `commits` that has neither a run nor a child, and then its parents likewise.
void remove_unused_commits(Transaction &tx, std::vector<int64_t> commits) {
  while (!commits.empty()) {
    int64_t commit = commits.back();
    commits.pop_back();
    if (tx.find("SELECT 1 FROM runs WHERE commit_id = ?1 UNION ALL SELECT 1 FROM parents WHERE "
                "parent = ?1",
                commit))
      continue;
    llvm::append_range(commits, parents_of(tx, commit));
    tx.execute("DELETE FROM parents WHERE child = ?", commit);
    tx.execute("DELETE FROM commits WHERE id = ?", commit);
  }
}

/// Forgets the verdicts that name a run that is gone, since their reasons may quote it.
void remove_stale_verdicts(Transaction &tx, int64_t project, const std::vector<int64_t> &gone) {
  std::set<int64_t> ids(gone.begin(), gone.end()), stale;
  for (Rows rows = tx.query("SELECT run, verdict FROM verdicts JOIN runs ON runs.id = run JOIN "
                            "series ON series.id = series WHERE project = ?",
                            project);
       rows.next();)
    if (v1::TrendPoint verdict;
        !verdict.ParseFromString(rows.text(1)) || ids.contains(verdict.base_run_id()))
      stale.insert(rows.integer(0));
  for (int64_t run : stale)
    tx.execute("DELETE FROM verdicts WHERE run = ?", run);
}

uint64_t remove(Transaction &tx, int64_t project, const std::vector<int64_t> &runs,
                bool with_project) {
  std::set<std::pair<int64_t, int64_t>> places;
  for (int64_t run : runs)
    if (Rows row = tx.query("SELECT series, commit_id FROM runs WHERE id = ?", run); row.next())
      places.emplace(row.integer(0), row.integer(1));
  uint64_t units = remove_runs_and_units(tx, runs);
  remove_stale_verdicts(tx, project, runs);
  // A run that one of those had outranked may hold its commit's results now.
  for (auto [series, commit] : places)
    if (std::vector<int64_t> left = runs_of_commit(tx, series, commit); !left.empty())
      tx.execute("UPDATE runs SET outranked = 0 WHERE id = ?", left.front());
  auto commits = llvm::make_second_range(places);
  remove_unused_commits(tx, {commits.begin(), commits.end()});
  tx.execute("DELETE FROM series WHERE project = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE series "
             "= series.id)",
             project);
  // No table says which run a header or a failed unit came with. A client sends again what it
  // needs.
  tx.execute("DELETE FROM uploads WHERE project = ?", project);
  tx.execute(
      "DELETE FROM blobs WHERE NOT EXISTS (SELECT 1 FROM uploads WHERE blob = id) AND NOT EXISTS"
      " (SELECT 1 FROM unit_reports WHERE report = id) AND NOT EXISTS (SELECT 1 FROM unit_sources "
      "WHERE content = id)");
  if (with_project)
    for (const char *sql :
         {"DELETE FROM parents WHERE child IN (SELECT id FROM commits WHERE project = ?)",
          "DELETE FROM commits WHERE project = ?", "DELETE FROM projects WHERE id = ?"})
      tx.execute(sql, project);
  return units;
}

llvm::Error rename_project(Transaction &tx, int64_t project, const v1::RenameRequest &request,
                           v1::RenameResponse &response) {
  if (tx.find("SELECT 1 FROM projects WHERE name = ?", request.new_name()))
    return fail(ErrorKind::conflict, "there is a project '" + request.new_name() + "' already");
  // Its holder would get this project's sources.
  if (auto token = tx.find("SELECT id FROM tokens WHERE project = ? AND revoked_time = 0",
                           request.new_name()))
    return fail(ErrorKind::conflict, "token " + llvm::Twine(*token) + " is for a project '" +
                                         request.new_name() + "' already; revoke it first");
  tx.execute("UPDATE projects SET name = ? WHERE id = ?", request.new_name(), project);
  response.set_token_count(tx.execute("UPDATE tokens SET project = ? WHERE project = ?",
                                      request.new_name(), request.project()));
  // A unit's key has the old name in it, and a new project of that name must not reuse the unit.
  tx.execute(
      "UPDATE units SET key = 'renamed ' || id WHERE key IS NOT NULL AND id IN (SELECT unit FROM "
      "series"
      " JOIN runs ON runs.series = series.id JOIN run_units ON run = runs.id WHERE project = ?)",
      project);
  return llvm::Error::success();
}

llvm::Error rename_part(Transaction &tx, int64_t project, const v1::RenameRequest &request) {
  const std::string &name = request.new_name();
  if (!find_runs(tx, project, request.has_series() ? name : "", request.has_branch() ? name : "")
           .empty())
    return fail(ErrorKind::conflict, llvm::Twine("the project has a ") +
                                         (request.has_series() ? "series '" : "branch '") + name +
                                         "' already");
  if (request.has_series()) {
    tx.execute("UPDATE series SET name = ? WHERE project = ? AND name = ?", name, project,
               request.series());
    return llvm::Error::success();
  }
  // A default branch that was known only by its usual name stays the default.
  tx.execute("UPDATE projects SET default_branch = ?1 WHERE id = ?2 AND (default_branch = ?3 OR "
             "(default_branch = '' AND"
             " (?3 = 'main' OR (?3 = 'master' AND ?4))))",
             name, project, request.branch(), int64_t{find_runs(tx, project, "", "main").empty()});
  tx.execute("UPDATE runs SET branch = ? WHERE branch = ? AND series IN (SELECT id FROM series "
             "WHERE project = ?)",
             name, request.branch(), project);
  return llvm::Error::success();
}

} // namespace

llvm::Expected<std::string> project_to_delete_from(Transaction &tx,
                                                   const v1::DeleteRequest &request) {
  if (request.what_case() == v1::DeleteRequest::WHAT_NOT_SET ||
      (request.has_whole_project() && !request.whole_project()))
    return llvm::createStringError("name a run, a branch, a series or the whole project to delete");
  if (!request.has_run_id())
    return request.project();
  int64_t run = request.run_id();
  std::string project =
      tx.find("SELECT 1 FROM runs WHERE id = ?", run) ? name_of_run(tx, run).project() : "";
  if (!tx.viewer.sees_all && (project.empty() || project != tx.viewer.project))
    return tx.viewer.refuse("run " + llvm::Twine(run));
  if (project.empty() || !(request.project().empty() || request.project() == project))
    return fail(ErrorKind::not_found,
                "there is no run " + llvm::Twine(run) +
                    (project.empty() ? "" : " in project '" + request.project() + "'"));
  return project;
}

llvm::Expected<v1::DeleteResponse> delete_runs(Database &database, const std::string &project_name,
                                               const v1::DeleteRequest &request) {
  v1::DeleteResponse response;
  {
    Transaction tx = database.write();
    int64_t project = 0;
    if (llvm::Error error = find_project(tx, project_name).moveInto(project))
      return error;
    std::vector<int64_t> runs =
        tx.find_all("SELECT id FROM runs WHERE id = ?", static_cast<int64_t>(request.run_id()));
    if (!request.has_run_id())
      if (llvm::Error error = runs_of_part(tx, project, request).moveInto(runs))
        return error;
    if (llvm::Error error = require_idle(tx, project))
      return error;
    response.set_run_count(runs.size());
    for (int64_t run : llvm::ArrayRef(runs).take_front(listed_runs))
      *response.add_runs() = name_of_run(tx, run);
    response.set_unit_count(remove(tx, project, runs, request.whole_project()));
    if (!request.confirmed())
      return response;
    tx.commit();
  }
  if (llvm::Error error = database.erase_deleted())
    return within("the runs are deleted, but their bytes may still be on the disk; `dwarfcov "
                  "backup` makes a clean copy",
                  std::move(error));
  response.set_deleted(true);
  return response;
}

llvm::Expected<v1::RenameResponse> rename(Database &database, const v1::RenameRequest &request) {
  if (llvm::Error error = check_name(request.new_name(),
                                     request.has_series()   ? "new series"
                                     : request.has_branch() ? "new branch"
                                                            : "new project",
                                     /*required=*/true))
    return error;
  Transaction tx = database.write();
  int64_t project = 0;
  std::vector<int64_t> runs;
  if (llvm::Error error = find_project(tx, request.project()).moveInto(project))
    return error;
  if (llvm::Error error = runs_of_part(tx, project, request).moveInto(runs))
    return error;
  if (llvm::Error error = require_idle(tx, project))
    return error;
  v1::RenameResponse response;
  response.set_run_count(runs.size());
  if (llvm::Error error = request.has_series() || request.has_branch()
                              ? rename_part(tx, project, request)
                              : rename_project(tx, project, request, response))
    return error;
  tx.commit();
  return response;
}

} // namespace dwarfcov
