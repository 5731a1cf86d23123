// Decides which run holds a commit's results, and which run a later commit is compared with. The
// gate, comparisons, trends, badges and retention all ask here.
//
//   run 1  ci, 30 units                holds the results
//   run 2  measure, 1 unit             is outranked: it lacks units
//   run 3  measure, 30 units, partial  is outranked: it is not complete
//   run 4  measure, 30 units, -O1      is outranked: it has other flags than the gate's run
//   run 5  ci, 30 units, -O1           replaces run 1
//
// The commit "worktree" is the exception: its sources change, so its latest run is the right one.
#pragma once

#include "server/store/database.h"

namespace dwarfcov {

/// Decides whether `run`, which has just ended, replaces its commit's results.
void rank_ended_run(Transaction &tx, int64_t run);

/// Returns the run that holds the commit's results, and then the others of the same sources and
/// flags, which may have further variants and audits. If none is complete, the largest leads.
std::vector<int64_t> runs_of_commit(Transaction &tx, int64_t series, int64_t commit);

/// Returns the run that holds the commit's results, if `run` has ended and did not replace it.
std::optional<int64_t> outranking_run(Transaction &tx, int64_t run);

/// Whether `run` is of named files, and has fewer units than a recent ancestor's run.
bool has_fewer_units_than_before(Transaction &tx, int64_t run);

struct BaseSearch {
  int64_t series = 0;
  /// The commit to start from, which can itself be the base.
  int64_t start = 0;
  std::string variant;
  /// If set, the base is the newest ancestor measured on this branch. If not, it is a first parent.
  std::string branch = {};
  /// The run to be compared, if there is one yet.
  int64_t head = 0;
};

struct Base {
  int64_t commit = 0;
  int64_t run = 0;
};

/// Finds the nearest commit with a complete run that still has its detail, and of its runs the one
/// that is most like the head. That run may cover only a few named files, so a recent ancestor's
/// run is preferred if it has more of the head's units.
std::optional<Base> find_base(Transaction &tx, const BaseSearch &search);

/// The runs that find_base could give for some head, whatever its units and variant.
std::vector<int64_t> possible_bases(Transaction &tx, const BaseSearch &search);

} // namespace dwarfcov
