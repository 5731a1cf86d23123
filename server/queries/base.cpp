#include "server/queries/base.h"

#include "server/failure.h"
#include "server/store/commits.h"
#include "server/store/retention.h"
#include "server/store/runs.h"
#include "server/store/selection.h"

#include "llvm/ADT/DenseSet.h"

#include <queue>

namespace dwarfcov {

llvm::Expected<v1::FindBaseResponse> find_base(Transaction &tx,
                                               const v1::FindBaseRequest &request) {
  const v1::RunSelector &selector = request.start();
  if (llvm::Error error = check_name(selector.series(), "series", /*required=*/true))
    return error;
  llvm::Expected<int64_t> project = find_project(tx, selector.project());
  if (!project)
    return project.takeError();
  llvm::Expected<std::vector<Series>> series = find_series(tx, *project, selector.series());
  if (!series)
    return series.takeError();
  llvm::Expected<int64_t> start = find_commit(tx, *project, *series, selector.commit());
  if (!start)
    return start.takeError();

  std::string variant = selector.variant().empty() ? "stock" : selector.variant();
  std::priority_queue<std::pair<int64_t, int64_t>> newest_first;
  newest_first.emplace(0, *start);
  llvm::DenseSet<int64_t> seen = {*start};
  while (!newest_first.empty()) {
    int64_t commit = newest_first.top().second;
    newest_first.pop();
    if (std::optional<int64_t> run = tx.find(
            "SELECT id FROM measured_runs JOIN run_variants ON run = id WHERE commit_id = "
            "?1 AND series = ?2 AND"
            " state = 'complete' AND variant = ?3 COLLATE NOCASE AND ?4 IN ('', branch)"
            " AND expired < ?5 ORDER BY id DESC",
            commit, series->front().id, variant, request.branch(), int64_t{detail_expired})) {
      v1::FindBaseResponse response;
      response.set_is_ancestor(commit != *start);
      if (llvm::Error error = load_run(tx, *run).moveInto(*response.mutable_run()))
        return error;
      return response;
    }
    std::vector<int64_t> parents = parents_of(tx, commit);
    if (request.branch().empty() && parents.size() > 1)
      parents.resize(1);
    for (int64_t parent : parents)
      if (seen.insert(parent).second)
        newest_first.emplace(*tx.find("SELECT time FROM commits WHERE id = ?", parent), parent);
  }
  return fail(Cause::not_found,
              "neither " + selector.commit() + " nor an ancestor has a complete run");
}

} // namespace dwarfcov
