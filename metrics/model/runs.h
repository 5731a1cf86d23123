// What client and server both know about runs.
#pragma once

#include "dwarfcov/v1/service.pb.h"

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// The commit under which sources that are not any commit's are recorded.
constexpr std::string_view worktree_commit = "worktree";

/// A run's note starts with one of these if its sources were not exactly those of its commit.
constexpr char uncommitted_note[] = "measured with uncommitted changes to ";
constexpr char other_checkout_note[] = "the checkout was at ";

inline bool has_results(const v1::Run &run) {
  return run.state() == v1::Run::STATE_COMPLETE || run.state() == v1::Run::STATE_PARTIAL;
}

/// Selects `run` and no other, even if its id has come to mean another.
inline v1::RunSelector selector_of(const v1::Run &run) {
  v1::RunSelector selector;
  selector.set_run_id(run.id());
  selector.set_run_key(run.key());
  return selector;
}

/// Returns the state's name in the database and in messages, such as "complete".
std::string state_name(v1::Run::State state);

/// The variant of `run` that `name` means, in any letter case. Empty means stock. Fails if
/// the run has no reports to read.
llvm::Expected<std::string> select_variant(const v1::Run &run, const std::string &name);

/// Returns `build` if the run has variables in it, and else stock.
std::string shipped_variant(const v1::Run &run);

} // namespace dwarfcov
