#include "server/queries/catalog.h"

#include "metrics/model/row_query.h"
#include "server/queries/paging.h"
#include "server/store/commits.h"
#include "server/store/runs.h"
#include "server/store/selection.h"
#include "support/limits.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

/// The columns of the statement in search_runs, after the id.
constexpr llvm::StringRef run_columns[] = {"commit", "state",  "branch", "series",   "run",
                                           "units",  "reused", "failed", "submitted"};
constexpr size_t run_text_columns = 4;

llvm::Expected<std::vector<int64_t>>
search_runs(Transaction &tx, const v1::ListRunsRequest &request, int64_t project, int64_t newest) {
  llvm::Expected<RowQuery> query = RowQuery::create(request.query(), run_columns);
  if (!query)
    return query.takeError();
  if (request.query().ByteSizeLong() == 0)
    return tx.find_all(
        "SELECT id FROM runs WHERE id <= ?1 AND series IN (SELECT id FROM"
        " series WHERE project = ?2 AND ?3 IN ('', name)) AND recorded ORDER BY id DESC",
        newest, project, request.series());
  struct Entry {
    int64_t id;
    std::string text;
    SortValue value;
  };
  std::vector<Entry> entries;
  size_t column = llvm::find(run_columns, query->column()) - std::begin(run_columns);
  for (Rows rows = tx.query("SELECT runs.id, commits.name, state, branch, series.name, runs.id, "
                            "units, reused_units, failed_units,"
                            " submitted_time, subject FROM runs JOIN series ON series.id = series "
                            "JOIN commits ON commits.id = commit_id"
                            " WHERE runs.id <= ?1 AND series.project = ?2 AND ?3 IN ('', "
                            "series.name) AND recorded ORDER BY runs.id DESC",
                            newest, project, request.series());
       rows.next();)
    entries.push_back({rows.integer(0),
                       llvm::join_items('\n', rows.text(1), rows.text(2), rows.text(3),
                                        rows.text(4), rows.text(10)),
                       column < run_text_columns ? SortValue(rows.text(column + 1))
                                                 : SortValue(rows.integer(column + 1))});
  query->apply(entries, std::mem_fn(&Entry::text), std::mem_fn(&Entry::value));
  auto ids = llvm::map_range(entries, std::mem_fn(&Entry::id));
  return std::vector<int64_t>(ids.begin(), ids.end());
}

/// Returns the ids of all the runs that match. `project` is 0 for all that the viewer sees.
llvm::Expected<std::vector<int64_t>> find_runs(Transaction &tx, const v1::ListRunsRequest &request,
                                               int64_t project, int64_t newest) {
  if (!request.running_only())
    return search_runs(tx, request, project, newest);
  // A run has a plan for just as long as it is running, and those are few.
  return tx.find_all(
      "SELECT id FROM plans CROSS JOIN runs ON id = run WHERE run <= ?1 AND series IN (SELECT id "
      "FROM"
      " series WHERE ?2 IN (0, project) AND ?3 IN ('', name) AND project IN"
      " (SELECT id FROM projects WHERE ?4 OR is_public OR name = ?5)) ORDER BY run DESC",
      newest, project, request.series(), int64_t{tx.viewer.sees_all}, tx.viewer.project);
}

} // namespace

llvm::Expected<v1::ListBranchesResponse> list_branches(Transaction &tx,
                                                       const v1::ListBranchesRequest &request) {
  llvm::Expected<std::vector<Series>> series = find_series(tx, request.project(), request.series());
  if (!series)
    return series.takeError();
  v1::ListBranchesResponse response;
  for (Rows rows = tx.query("SELECT branch FROM measured_runs WHERE series = ?"
                            " GROUP BY branch ORDER BY max(id) DESC LIMIT 1000",
                            series->front().id);
       rows.next();)
    response.add_branches(rows.text(0));
  return response;
}

// Each of these reads one row more than the page holds, to learn whether another page follows.

llvm::Expected<v1::ListProjectsResponse> list_projects(Transaction &tx,
                                                       const v1::ListProjectsRequest &request) {
  llvm::Expected<PageCursor> cursor = PageCursor::from(request.page());
  if (!cursor)
    return cursor.takeError();
  if (cursor->anchor == 0)
    cursor->anchor = *tx.find("SELECT max(id) FROM projects");
  std::vector<v1::Project> projects;
  for (Rows rows = tx.query("SELECT id, name, is_public FROM projects WHERE id <= ? AND id IN"
                            " (SELECT project FROM series) AND (? OR is_public OR name = ?)"
                            " ORDER BY name LIMIT ? OFFSET ?",
                            cursor->anchor, int64_t{tx.viewer.sees_all}, tx.viewer.project,
                            cursor->size + 1, cursor->offset);
       rows.next();) {
    projects.emplace_back().set_name(rows.text(1));
    projects.back().set_is_public(rows.integer(2));
    for (Rows series = tx.query("SELECT DISTINCT name FROM series WHERE project = ? ORDER BY name",
                                rows.integer(0));
         series.next();)
      projects.back().add_series(series.text(0));
  }
  v1::ListProjectsResponse response;
  response.set_next_page_token(cursor->fill<v1::Project>(projects, *response.mutable_projects()));
  return response;
}

llvm::Expected<v1::ListRunsResponse> list_runs(Transaction &tx,
                                               const v1::ListRunsRequest &request) {
  llvm::Expected<PageCursor> cursor = PageCursor::from(request.page());
  if (!cursor)
    return cursor.takeError();
  if (cursor->anchor == 0)
    cursor->anchor = *tx.find("SELECT max(id) FROM runs");
  int64_t project = 0;
  if (!request.running_only() || !request.project().empty())
    if (llvm::Error error = find_project(tx, request.project()).moveInto(project))
      return error;
  llvm::Expected<std::vector<int64_t>> ids = find_runs(tx, request, project, cursor->anchor);
  if (!ids)
    return ids.takeError();
  std::vector<v1::Run> runs;
  for (int64_t id : cursor->rest_of(*ids))
    if (llvm::Error error = load_run(tx, id).moveInto(runs.emplace_back()))
      return error;
  v1::ListRunsResponse response;
  response.set_total(ids->size());
  response.set_newest_run_id(*tx.find(
      "SELECT max((SELECT max(id) FROM runs WHERE series = series.id)) FROM series JOIN projects"
      " ON projects.id = project WHERE ?1 IN (0, project) AND (?2 OR is_public OR projects.name = "
      "?3)",
      project, int64_t{tx.viewer.sees_all}, tx.viewer.project));
  response.set_next_page_token(cursor->fill<v1::Run>(runs, *response.mutable_runs()));
  return response;
}

llvm::Expected<v1::ListUnitsResponse> list_units(Transaction &tx,
                                                 const v1::ListUnitsRequest &request) {
  llvm::Expected<PageCursor> cursor = PageCursor::from(request.page());
  if (!cursor)
    return cursor.takeError();
  llvm::Expected<v1::Run> run =
      cursor->anchor != 0 ? load_run(tx, cursor->anchor) : select_run(tx, request.run());
  if (!run)
    return run.takeError();
  cursor->anchor = run->id();
  llvm::Expected<RowQuery> query = RowQuery::create(request.query(), {"path", "message"});
  if (!query)
    return query.takeError();
  std::vector<v1::UnitResult> units =
      load_unit_results(tx, run->id(), request.failed_only(), limits::units);
  query->apply(
      units, [](const v1::UnitResult &unit) { return unit.path() + "\n" + unit.message(); },
      [&](const v1::UnitResult &unit) {
        return query->column() == "path" ? unit.path() : unit.message();
      });
  v1::ListUnitsResponse response;
  response.set_total(units.size());
  response.set_next_page_token(
      cursor->fill<v1::UnitResult>(cursor->rest_of(units), *response.mutable_units()));
  return response;
}

} // namespace dwarfcov
