// Resolves the names that a user gives to series, commits and runs.
#pragma once

#include "metrics/model/runs.h"
#include "server/store/database.h"

namespace dwarfcov {

struct Series {
  int64_t id = 0;
  int64_t project = 0;
  std::string name;
  /// The project's default branch, or else the one that the series has most of.
  std::string branch;
};

/// The project's series that have results and are called `name`, or all if that is empty. The one
/// that was last measured on the default branch comes first, and before that one that `ci` has
/// judged. Fails if there is none.
llvm::Expected<std::vector<Series>> find_series(Transaction &tx, const std::string &project_name,
                                                const std::string &name);

/// `name` is a commit, a branch or a unique prefix of a hash. `series` comes from find_series.
llvm::Expected<int64_t> find_commit(Transaction &tx, const std::vector<Series> &series,
                                    const std::string &name);

/// A run that is selected by its id may have no results.
llvm::Expected<v1::Run> select_run(Transaction &tx, const v1::RunSelector &selector);

/// Adds the variants and audits that other runs of the same commit, sources and flags have.
llvm::Error add_other_runs(Transaction &tx, v1::Run &run);

} // namespace dwarfcov
