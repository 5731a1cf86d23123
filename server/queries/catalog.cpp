#include "server/queries/catalog.h"

#include "server/queries/paging.h"
#include "server/store/commits.h"
#include "server/store/runs.h"
#include "server/store/selection.h"

namespace dwarfcov {
namespace {

/// Returns the ids on a page of runs, and one more if another page follows.
llvm::Expected<std::vector<int64_t>> find_runs(Transaction &tx, const v1::ListRunsRequest &request,
                                               const PageCursor &cursor) {
  int64_t project = 0;
  if (!request.running_only() || !request.project().empty())
    if (llvm::Error error = find_project(tx, request.project()).moveInto(project))
      return error;
  // A run has a plan for just as long as it is running, and those are few.
  if (request.running_only())
    return tx.find_all("SELECT id FROM plans CROSS JOIN runs ON id = run WHERE run <= ?1 AND "
                       "series IN (SELECT id FROM"
                       " series WHERE ?2 IN (0, project) AND ?3 IN ('', name) AND project IN"
                       " (SELECT id FROM projects WHERE ?6 OR is_public OR name = ?7))"
                       " ORDER BY run DESC LIMIT ?4 OFFSET ?5",
                       cursor.anchor, project, request.series(), cursor.size + 1, cursor.offset,
                       int64_t{tx.viewer.sees_all}, tx.viewer.project);
  return tx.find_all("SELECT id FROM runs WHERE id <= ?1 AND series IN (SELECT id FROM"
                     " series WHERE project = ?2 AND ?3 IN ('', name))"
                     " AND recorded ORDER BY id DESC LIMIT ?4 OFFSET ?5",
                     cursor.anchor, project, request.series(), cursor.size + 1, cursor.offset);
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
  llvm::Expected<std::vector<int64_t>> ids = find_runs(tx, request, *cursor);
  if (!ids)
    return ids.takeError();
  std::vector<v1::Run> runs;
  for (int64_t id : *ids)
    if (llvm::Error error = load_run(tx, id).moveInto(runs.emplace_back()))
      return error;
  v1::ListRunsResponse response;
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
  std::vector<v1::UnitResult> units =
      load_unit_results(tx, run->id(), request.failed_only(), cursor->offset, cursor->size + 1);
  v1::ListUnitsResponse response;
  response.set_next_page_token(cursor->fill<v1::UnitResult>(units, *response.mutable_units()));
  return response;
}

} // namespace dwarfcov
