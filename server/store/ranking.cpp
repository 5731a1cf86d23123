#include "server/store/ranking.h"

#include "metrics/model/runs.h"
#include "server/store/commits.h"
#include "server/store/retention.h"
#include "server/store/runs.h"

#include "llvm/ADT/DenseSet.h"

#include <queue>
#include <set>

namespace dwarfcov {
namespace {

/// After this many measured commits without a unit, the project is taken to have dropped it.
constexpr size_t max_commits_without_unit = 10;
constexpr int max_ancestors_to_visit = 1000;

struct RankedRun {
  int64_t id = 0;
  int64_t series = 0;
  int64_t commit = 0;
  bool is_worktree = false;
  bool is_complete = false;
  bool is_outranked = false;
  bool named_files = false;
  bool for_gate = false;
  int64_t units = 0;
  std::string inputs;

  /// Whether the run is known to have every unit of its commit.
  bool is_whole() const { return for_gate && !named_files; }
};

/// Returns nothing for a run that is not recorded in its series.
std::optional<RankedRun> load_ranked(Transaction &tx, int64_t run) {
  Rows row = tx.query("SELECT series, commit_id, name = ?, state = 'complete', outranked,"
                      " named_files, for_gate, units, inputs_digest FROM runs"
                      " JOIN commits ON commits.id = commit_id WHERE runs.id = ? AND recorded",
                      worktree_commit, run);
  if (!row.next())
    return std::nullopt;
  auto flag = [&](int column) { return row.integer(column) != 0; };
  return RankedRun{run,     row.integer(0), row.integer(1), flag(2),        flag(3),
                   flag(4), flag(5),        flag(6),        row.integer(7), row.text(8)};
}

/// Returns the commit's runs that have results, the best first.
std::vector<RankedRun> ranked_runs(Transaction &tx, int64_t series, int64_t commit) {
  std::vector<RankedRun> runs;
  for (int64_t id : tx.find_all("SELECT id FROM measured_runs WHERE commit_id = ? AND series = ?"
                                " ORDER BY id DESC",
                                commit, series))
    runs.push_back(*load_ranked(tx, id));
  if (!runs.empty() && !runs[0].is_worktree)
    std::ranges::sort(runs, std::greater(), [](const RankedRun &run) {
      return std::tuple(run.is_complete, !run.is_outranked, run.is_complete ? 0 : run.units,
                        run.id);
    });
  return runs;
}

/// Counts the unit names that `run` has and `other` lacks.
int64_t count_missing_units(Transaction &tx, int64_t run, int64_t other) {
  return *tx.find(
      "SELECT count(*) FROM (SELECT name FROM run_units JOIN units ON id = unit WHERE"
      " run = ? EXCEPT SELECT name FROM run_units JOIN units ON id = unit WHERE run = ?)",
      run, other);
}

bool have_same_flags(Transaction &tx, int64_t one, int64_t other) {
  auto flags_of = [&](int64_t run) {
    v1::Setup setup = llvm::expectedToOptional(load_setup(tx, run)).value_or(v1::Setup());
    std::set<std::string> flags(setup.flags().begin(), setup.flags().end());
    flags.insert(setup.build_compilers().begin(), setup.build_compilers().end());
    return flags;
  };
  return flags_of(one) == flags_of(other);
}

/// Whether `later` takes over the results from `earlier`. Both are complete runs of one commit.
bool replaces(Transaction &tx, const RankedRun &later, const RankedRun &earlier) {
  if (later.units < earlier.units)
    return false;
  if (later.for_gate && !earlier.for_gate)
    return true;
  if (later.named_files && count_missing_units(tx, earlier.id, later.id) != 0)
    return false;
  return later.for_gate == earlier.for_gate || later.units > earlier.units ||
         have_same_flags(tx, later.id, earlier.id);
}

/// Returns the best complete runs of `commit` and of its ancestors along first parents. It stops at
/// a run that is known to have every unit, or after max_commits_without_unit ancestors.
std::vector<RankedRun> recent_results(Transaction &tx, int64_t series, int64_t commit) {
  std::vector<RankedRun> results;
  for (int visited = 0; visited < max_ancestors_to_visit; ++visited) {
    if (std::vector<RankedRun> runs = ranked_runs(tx, series, commit);
        !runs.empty() && runs[0].is_complete)
      results.push_back(runs[0]);
    std::vector<int64_t> parents = parents_of(tx, commit);
    if (parents.empty() || results.size() > max_commits_without_unit ||
        (!results.empty() && results.back().is_whole()))
      break;
    commit = parents[0];
  }
  return results;
}

/// Returns the commit's complete runs, without the outranked ones that were not made for the gate.
std::vector<RankedRun> base_candidates(Transaction &tx, int64_t series, int64_t commit) {
  std::vector<RankedRun> runs = ranked_runs(tx, series, commit);
  std::erase_if(runs, [](const RankedRun &run) {
    return !run.is_complete || (run.is_outranked && !run.for_gate);
  });
  return runs;
}

std::optional<Base> base_at(Transaction &tx, const BaseSearch &search, int64_t commit) {
  std::vector<RankedRun> runs = base_candidates(tx, search.series, commit);
  std::erase_if(runs, [&](const RankedRun &run) {
    return !tx.find("SELECT 1 FROM runs JOIN run_variants ON run = id WHERE id = ? AND"
                    " variant = ? COLLATE NOCASE AND expired < ?",
                    run.id, search.variant, int64_t{detail_expired});
  });
  if (runs.empty())
    return std::nullopt;
  if (search.head == 0)
    return Base{commit, runs[0].id};
  return Base{commit, std::ranges::min(runs, {}, [&](const RankedRun &run) {
                        return std::tuple(count_missing_units(tx, search.head, run.id),
                                          !run.for_gate, !have_same_flags(tx, search.head, run.id));
                      }).id};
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

void rank_ended_run(Transaction &tx, int64_t id) {
  std::optional<RankedRun> run = load_ranked(tx, id);
  if (!run || !run->is_complete || run->is_worktree)
    return;
  std::vector<RankedRun> others = ranked_runs(tx, run->series, run->commit);
  std::erase_if(others, [&](const RankedRun &other) { return other.id == id; });
  if (others.empty() || !others[0].is_complete)
    return;
  // The runs of one commit may end in any order.
  auto [earlier, later] = std::ranges::minmax(*run, others[0], {}, &RankedRun::id);
  if (!replaces(tx, later, earlier))
    tx.execute("UPDATE runs SET outranked = 1 WHERE id = ?", later.id);
  else if (earlier.for_gate && have_same_flags(tx, later.id, earlier.id))
    tx.execute("UPDATE runs SET for_gate = 1 WHERE id = ?", later.id);
}

std::vector<int64_t> runs_of_commit(Transaction &tx, int64_t series, int64_t commit) {
  std::vector<RankedRun> ranked = ranked_runs(tx, series, commit);
  std::vector<int64_t> runs;
  for (const RankedRun &run : ranked)
    if (run.inputs == ranked[0].inputs && run.is_complete >= ranked[0].is_complete)
      runs.push_back(run.id);
  return runs;
}

std::optional<int64_t> outranking_run(Transaction &tx, int64_t id) {
  std::optional<RankedRun> run = load_ranked(tx, id);
  if (!run || run->is_worktree || (run->is_complete && !run->is_outranked))
    return std::nullopt;
  std::vector<RankedRun> ranked = ranked_runs(tx, run->series, run->commit);
  if (ranked.empty() || ranked[0].id == id ||
      !(ranked[0].is_complete || ranked[0].units > run->units))
    return std::nullopt;
  return ranked[0].id;
}

bool has_fewer_units_than_before(Transaction &tx, int64_t id) {
  std::optional<RankedRun> run = load_ranked(tx, id);
  return run && run->named_files &&
         llvm::any_of(recent_results(tx, run->series, run->commit),
                      [&](const RankedRun &earlier) { return earlier.units > run->units; });
}

std::optional<Base> find_base(Transaction &tx, const BaseSearch &search) {
  std::optional<Base> base = nearest_base(tx, search);
  if (!base || search.head == 0)
    return base;
  int64_t missing = count_missing_units(tx, search.head, base->run);
  if (missing == 0)
    return base;
  for (const RankedRun &earlier : recent_results(tx, search.series, base->commit))
    if (std::optional<Base> other =
            missing != 0 ? base_at(tx, search, earlier.commit) : std::nullopt)
      if (int64_t count = count_missing_units(tx, search.head, other->run); count < missing) {
        base = other;
        missing = count;
      }
  return base;
}

std::vector<int64_t> possible_bases(Transaction &tx, const BaseSearch &search) {
  std::optional<Base> nearest = nearest_base(tx, search);
  if (!nearest)
    return {};
  std::vector<int64_t> runs;
  for (const RankedRun &run : base_candidates(tx, search.series, nearest->commit))
    runs.push_back(run.id);
  for (const RankedRun &earlier : recent_results(tx, search.series, nearest->commit))
    if (llvm::all_of(runs,
                     [&](int64_t run) { return count_missing_units(tx, earlier.id, run) != 0; }))
      for (const RankedRun &run : base_candidates(tx, search.series, earlier.commit))
        runs.push_back(run.id);
  return runs;
}

} // namespace dwarfcov
