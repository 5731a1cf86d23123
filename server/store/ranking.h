// Which of a commit's runs hold its results, and which run a later commit is compared with. The
// gate, comparisons, trends, badges and retention all ask here.
//
//   run 1  complete, 30 units     replaced by run 4, which is as good and later
//   run 2  complete, 1 unit       a look at one file
//   run 3  partial, 30 units      a mistyped flag
//   run 4  complete, 30 units     holds the results
//
// A complete run ranks above a partial one, then more units above fewer, and then the later run.
// The commit "worktree" is the exception: its sources change, so its latest run is the right one.
#pragma once

#include "server/store/database.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {

/// The commit's best run, and then its equals that have the same sources and flags. Those may have
/// other variants and audits.
std::vector<int64_t> runs_of_commit(Transaction &tx, int64_t series, int64_t commit);

/// The commit's best run, if that is complete where `run` is not, or has more units.
std::optional<int64_t> outranking_run(Transaction &tx, int64_t run);

/// The commit's runs of the highest rank if they are complete, whatever their flags, latest first.
std::vector<int64_t> base_runs_of_commit(Transaction &tx, int64_t series, int64_t commit);

/// If `run` is of named files, a recent ancestor whose best run has all its units and more. Then
/// `run` is either a look at a commit that nobody has measured in full, or its commit has dropped
/// those units.
std::optional<int64_t> fuller_ancestor(Transaction &tx, int64_t run);

struct BaseSearch {
  int64_t series = 0;
  /// The commit to start from, which counts too.
  int64_t start = 0;
  std::string variant = stock_variant;
  /// If set, the newest of all ancestors that was measured on it. Otherwise first parents count.
  std::string branch = {};
  /// The run to be compared, if there is one yet.
  int64_t head = 0;
};

struct Base {
  int64_t commit = 0;
  int64_t run = 0;
};

/// The nearest commit with a complete run that still has its detail. A run that lacks some of the
/// head's units gives way to that of its fuller_ancestor, if this has them.
std::optional<Base> find_base(Transaction &tx, const BaseSearch &search);

} // namespace dwarfcov
