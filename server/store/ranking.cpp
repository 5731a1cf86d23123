#include "server/store/ranking.h"

#include "metrics/model/runs.h"
#include "server/store/commits.h"
#include "server/store/retention.h"

#include "llvm/ADT/DenseSet.h"

#include <queue>

namespace dwarfcov {
namespace {

/// After this many measured commits without a unit, the project is taken to have dropped it.
constexpr int max_looks_in_a_row = 10;
constexpr int max_unmeasured_commits = 1000;

struct RankedRun {
  int64_t id = 0;
  bool is_complete = false;
  int64_t units = 0;
  bool named_files = false;
  std::string inputs;

  std::pair<bool, int64_t> rank() const { return {is_complete, units}; }
};

/// The commit's runs with results that share the highest rank, latest first.
std::vector<RankedRun> best_runs(Transaction &tx, int64_t series, int64_t commit) {
  std::vector<RankedRun> best;
  for (Rows rows = tx.query(
           "SELECT measured_runs.id, state = 'complete', units, named_files, inputs_digest,"
           " name = ? FROM measured_runs JOIN commits ON commits.id = commit_id"
           " WHERE commit_id = ? AND series = ? ORDER BY measured_runs.id DESC",
           worktree_commit, commit, series);
       rows.next();) {
    RankedRun run{rows.integer(0), rows.integer(1) != 0, rows.integer(2), rows.integer(3) != 0,
                  rows.text(4)};
    if (bool is_worktree = rows.integer(5);
        !best.empty() && run.rank() > best[0].rank() && !is_worktree)
      best.clear();
    if (best.empty() || run.rank() == best[0].rank())
      best.push_back(std::move(run));
  }
  return best;
}

bool has_all_units_of(Transaction &tx, int64_t whole, int64_t part) {
  return !tx.find("SELECT 1 FROM (SELECT name FROM run_units JOIN units ON id = unit WHERE run = ?"
                  " EXCEPT SELECT name FROM run_units JOIN units ON id = unit WHERE run = ?)",
                  part, whole);
}

/// Whether `head` and `fuller` share a unit that `run` lacks.
bool lacks_shared_unit(Transaction &tx, int64_t run, int64_t head, int64_t fuller) {
  return tx
      .find("SELECT 1 FROM (SELECT name FROM run_units JOIN units ON id = unit WHERE run = ?"
            " INTERSECT SELECT name FROM run_units JOIN units ON id = unit WHERE run = ?"
            " EXCEPT SELECT name FROM run_units JOIN units ON id = unit WHERE run = ?)",
            head, fuller, run)
      .has_value();
}

std::optional<Base> base_at(Transaction &tx, const BaseSearch &search, int64_t commit) {
  for (int64_t run : base_runs_of_commit(tx, search.series, commit))
    if (tx.find("SELECT 1 FROM runs JOIN run_variants ON run = id WHERE id = ? AND"
                " variant = ? COLLATE NOCASE AND expired < ?",
                run, search.variant, int64_t{detail_expired}))
      return Base{commit, run};
  return std::nullopt;
}

std::optional<Base> nearest_base(Transaction &tx, const BaseSearch &search) {
  std::priority_queue<std::pair<int64_t, int64_t>> newest_first;
  newest_first.emplace(0, search.start);
  llvm::DenseSet<int64_t> seen = {search.start};
  while (!newest_first.empty()) {
    int64_t commit = newest_first.top().second;
    newest_first.pop();
    if (tx.find("SELECT 1 FROM measured_runs WHERE commit_id = ? AND series = ? AND"
                " ? IN ('', branch)",
                commit, search.series, search.branch))
      if (std::optional<Base> base = base_at(tx, search, commit))
        return base;
    std::vector<int64_t> parents = parents_of(tx, commit);
    if (search.branch.empty() && parents.size() > 1)
      parents.resize(1);
    for (int64_t parent : parents)
      if (seen.insert(parent).second)
        newest_first.emplace(*tx.find("SELECT time FROM commits WHERE id = ?", parent), parent);
  }
  return std::nullopt;
}

} // namespace

std::vector<int64_t> runs_of_commit(Transaction &tx, int64_t series, int64_t commit) {
  std::vector<RankedRun> best = best_runs(tx, series, commit);
  std::vector<int64_t> runs;
  for (const RankedRun &run : best)
    if (run.inputs == best[0].inputs)
      runs.push_back(run.id);
  return runs;
}

std::optional<int64_t> outranking_run(Transaction &tx, int64_t run) {
  Rows row = tx.query("SELECT series, commit_id, state = 'complete', units FROM runs JOIN commits"
                      " ON commits.id = commit_id WHERE runs.id = ? AND recorded AND name != ?",
                      run, worktree_commit);
  if (!row.next())
    return std::nullopt;
  std::vector<RankedRun> best = best_runs(tx, row.integer(0), row.integer(1));
  RankedRun own{.is_complete = row.integer(2) != 0, .units = row.integer(3)};
  return !best.empty() && best[0].rank() > own.rank() ? std::optional(best[0].id) : std::nullopt;
}

std::vector<int64_t> base_runs_of_commit(Transaction &tx, int64_t series, int64_t commit) {
  std::vector<int64_t> runs;
  for (const RankedRun &run : best_runs(tx, series, commit))
    if (run.is_complete)
      runs.push_back(run.id);
  return runs;
}

std::optional<int64_t> fuller_ancestor(Transaction &tx, int64_t run) {
  Rows row =
      tx.query("SELECT series, commit_id, units FROM runs WHERE id = ? AND named_files", run);
  if (!row.next())
    return std::nullopt;
  int64_t commit = row.integer(1);
  for (int looks = 0, unmeasured = 0;
       looks < max_looks_in_a_row && unmeasured < max_unmeasured_commits;) {
    std::vector<int64_t> parents = parents_of(tx, commit);
    if (parents.empty())
      break;
    commit = parents[0];
    std::vector<RankedRun> best = best_runs(tx, row.integer(0), commit);
    if (best.empty() || !best[0].is_complete)
      ++unmeasured;
    else if (best[0].units > row.integer(2))
      return has_all_units_of(tx, best[0].id, run) ? std::optional(commit) : std::nullopt;
    else if (best[0].named_files)
      ++looks;
    else
      break;
  }
  return std::nullopt;
}

std::optional<Base> find_base(Transaction &tx, const BaseSearch &search) {
  std::optional<Base> base = nearest_base(tx, search);
  // Each step goes to a run with more units, so this ends even if the parents form a cycle.
  while (base && search.head != 0) {
    std::optional<int64_t> ancestor = fuller_ancestor(tx, base->run);
    std::optional<Base> fuller = ancestor ? base_at(tx, search, *ancestor) : std::nullopt;
    if (!fuller || !lacks_shared_unit(tx, base->run, search.head, fuller->run))
      break;
    base = fuller;
  }
  return base;
}

} // namespace dwarfcov
