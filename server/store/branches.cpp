#include "server/store/branches.h"

#include "metrics/model/runs.h"
#include "server/store/commits.h"

#include "llvm/ADT/DenseSet.h"

#include <deque>

namespace dwarfcov {
namespace {

/// A commit that is dated later than this after its run has a wrong date.
constexpr int64_t clock_tolerance_seconds = 86'400;

std::vector<int64_t> children_of(Transaction &tx, int64_t commit) {
  return tx.find_all("SELECT child FROM parents JOIN commits ON id = child"
                     " WHERE parent = ? AND name != ? ORDER BY child",
                     commit, worktree_commit);
}

/// The last descendant of `start` that was measured on `branch`, or `start` itself.
int64_t last_descendant(Transaction &tx, int64_t series, const std::string &branch, int64_t start) {
  int64_t last = start;
  std::vector<int64_t> frontier = {start};
  llvm::DenseSet<int64_t> taken = {start};
  llvm::DenseSet<int64_t> seen;
  while (!frontier.empty()) {
    int64_t commit = frontier.back();
    frontier.pop_back();
    // The search restarts from each measured commit that it finds.
    if (!taken.contains(commit) &&
        tx.find("SELECT 1 FROM measured_runs WHERE commit_id = ? AND series = ? AND +branch = ?",
                commit, series, branch)) {
      last = commit;
      taken.insert(commit);
      frontier.clear();
      seen.clear();
    }
    for (int64_t child : children_of(tx, commit))
      if (seen.insert(child).second)
        frontier.push_back(child);
  }
  return last;
}

/// Returns the commit last recorded on `branch`, if that has parents and `parentless` was not the
/// first commit recorded there.
std::optional<int64_t> later_commit_with_parents(Transaction &tx, int64_t series,
                                                 const std::string &branch, int64_t parentless) {
  return tx.find("WITH own AS (SELECT measured_runs.id, commit_id FROM measured_runs JOIN commits"
                 " ON commits.id = commit_id WHERE series = ?1 AND branch = ?2 AND name != ?4)"
                 " SELECT commit_id FROM own WHERE id = (SELECT max(id) FROM own)"
                 " AND commit_id IN (SELECT child FROM parents)"
                 " AND ?3 != (SELECT commit_id FROM own ORDER BY id LIMIT 1)",
                 series, branch, parentless, worktree_commit);
}

/// Whether `branch` has other commits in `series`, and no chain of parents and children leads from
/// `start` to any of them.
bool is_unrelated(Transaction &tx, int64_t series, const std::string &branch, int64_t start) {
  if (!tx.find("SELECT 1 FROM measured_runs JOIN commits ON commits.id = commit_id"
               " WHERE series = ? AND branch = ? AND commit_id != ? AND name != ?",
               series, branch, start, worktree_commit))
    return false;
  llvm::DenseSet<int64_t> seen = {start};
  for (std::deque<int64_t> pending = {start}; !pending.empty(); pending.pop_front()) {
    int64_t commit = pending.front();
    if (commit != start &&
        tx.find("SELECT 1 FROM measured_runs WHERE commit_id = ? AND series = ? AND +branch = ?",
                commit, series, branch))
      return false;
    for (const std::vector<int64_t> &relatives : {parents_of(tx, commit), children_of(tx, commit)})
      for (int64_t relative : relatives)
        if (seen.insert(relative).second)
          pending.push_back(relative);
  }
  return true;
}

/// Looks only as far back as commits are no older than `ancestor`.
bool is_recent_ancestor(Transaction &tx, int64_t ancestor, int64_t commit) {
  return tx
      .find("WITH RECURSIVE line(id) AS (SELECT ?2 UNION SELECT parent FROM line JOIN parents ON "
            "child = line.id"
            " JOIN commits ON commits.id = parent WHERE time >= (SELECT time FROM commits WHERE id "
            "= ?1))"
            " SELECT 1 FROM line WHERE id = ?1",
            ancestor, commit)
      .has_value();
}

} // namespace

std::optional<std::string> default_branch(Transaction &tx, int64_t series) {
  Rows named = tx.query("SELECT default_branch FROM projects JOIN series ON project = projects.id "
                        "WHERE series.id = ?",
                        series);
  named.next();
  for (const std::string &branch : {named.text(0), std::string("main"), std::string("master")})
    if (!branch.empty() &&
        tx.find("SELECT 1 FROM measured_runs WHERE series = ? AND branch = ?", series, branch))
      return branch;
  return std::nullopt;
}

std::string most_measured_branch(Transaction &tx, int64_t series) {
  Rows most = tx.query("SELECT branch FROM measured_runs JOIN commits ON commits.id = commit_id"
                       " WHERE series = ? GROUP BY branch ORDER BY"
                       " count(DISTINCT nullif(name, ?)) DESC, min(measured_runs.id) LIMIT 1",
                       series, worktree_commit);
  return most.next() ? most.text(0) : "";
}

std::optional<int64_t> failure_after(Transaction &tx, int64_t series, const std::string &branch,
                                     int64_t tip, int64_t run) {
  for (Rows rows = tx.query(
           "SELECT runs.id, commit_id FROM runs INDEXED BY failed_runs JOIN commits ON commits.id "
           "= commit_id"
           " WHERE series = ?1 AND branch = ?2 AND state IN ('failed', 'partial') AND recorded AND"
           " iif(commit_id = ?3, runs.id > ?4, name != ?5 AND time >= (SELECT time FROM commits "
           "WHERE id = ?3) AND"
           " NOT EXISTS (SELECT 1 FROM measured_runs AS other WHERE other.commit_id = commits.id "
           "AND other.series = ?1))"
           " ORDER BY commit_id = ?3, time DESC, runs.id DESC",
           series, branch, tip, run, worktree_commit);
       rows.next();)
    if (rows.integer(1) == tip || !is_recent_ancestor(tx, rows.integer(1), tip))
      return rows.integer(0);
  return std::nullopt;
}

std::optional<int64_t> tip_of_branch(Transaction &tx, int64_t series, const std::string &branch) {
  std::optional<int64_t> newest =
      tx.find("SELECT commit_id FROM measured_runs JOIN commits ON commits.id = commit_id"
              " WHERE series = ? AND branch = ? AND commit_time <= submitted_time + ? AND name != ?"
              " ORDER BY commit_time DESC, measured_runs.id DESC LIMIT 1",
              series, branch, clock_tolerance_seconds, worktree_commit);
  if (!newest)
    newest = tx.find("SELECT commit_id FROM measured_runs JOIN commits ON commits.id = commit_id"
                     " WHERE series = ? AND branch = ?"
                     " ORDER BY name = ?, commit_time DESC, measured_runs.id DESC LIMIT 1",
                     series, branch, worktree_commit);
  if (!newest)
    return std::nullopt;
  int64_t tip = last_descendant(tx, series, branch, *newest);
  // A commit without parents is the tip only until the branch's own history continues.
  if (parents_of(tx, tip).empty())
    if (std::optional<int64_t> later = later_commit_with_parents(tx, series, branch, tip))
      return last_descendant(tx, series, branch, *later);
  return tip;
}

void move_misfiled_runs(Transaction &tx, int64_t commit, const v1::Origin &origin) {
  const std::string &branch = origin.branch();
  if (branch.empty())
    return;
  std::vector<int64_t> misfiled;
  for (Rows rows = tx.query("SELECT measured_runs.id, series, branch, branch_evidence"
                            " FROM measured_runs JOIN commits ON commits.id = commit_id"
                            " WHERE commit_id = ? AND +branch != ? AND name != ?",
                            commit, branch, worktree_commit);
       rows.next();)
    if (rows.integer(3) == v1::Origin::BRANCH_EVIDENCE_CONTRADICTED ||
        (rows.integer(3) != v1::Origin::BRANCH_EVIDENCE_CONFIRMED &&
         (llvm::is_contained(origin.absent_from(), rows.text(2)) ||
          is_unrelated(tx, rows.integer(1), rows.text(2), commit))))
      misfiled.push_back(rows.integer(0));
  for (int64_t run : misfiled)
    tx.execute("UPDATE runs SET branch = ? WHERE id = ?", branch, run);
}

} // namespace dwarfcov
