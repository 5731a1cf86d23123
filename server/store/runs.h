// The life of a run: started, given its units one by one, and ended in one transaction.
#pragma once

#include "metrics/model/runs.h"
#include "server/store/database.h"

namespace dwarfcov {

struct NewRun {
  /// With its series named.
  v1::Origin origin;
  v1::Setup setup;
  std::vector<std::string> notes;
  std::string request_id;
  /// Of all that decides the results, and of the same without the variants.
  std::string request_digest;
  std::string inputs_digest;
  int64_t units = 0;
  bool recorded = true;
  bool named_files = false;
  bool for_gate = false;
  /// Whether the store lacks a sound result for some unit, so that no ended run can stand in.
  bool needs_compiling = false;
};

struct StartedRun {
  int64_t id = 0;
  /// If so, it is an earlier request's run, and there is nothing to add to it.
  bool repeated = false;
};

llvm::Expected<StartedRun> start_run(Transaction &tx, const NewRun &run);

void add_unit_to_run(Transaction &tx, int64_t run, int64_t unit, bool reused);

/// Drops whatever jobs it has left. Returns false, having done nothing, if it has ended already.
bool end_run(Transaction &tx, int64_t run, v1::Run::State state,
             const std::vector<v1::VariantResult> &variants, const std::string &note = "");

/// Takes back one of the requests for `run`. Returns whether others are left.
bool withdraw_request(Transaction &tx, int64_t run);

/// With a `key`, a run that has another counts as missing.
llvm::Expected<v1::Run> load_run(Transaction &tx, int64_t run, const std::string &key = "");
/// These two fail if the stored message is damaged.
llvm::Expected<v1::Setup> load_setup(Transaction &tx, int64_t run);
llvm::Expected<std::vector<v1::VariantResult>> load_variants(Transaction &tx, int64_t run);
/// Whether both would succeed.
bool has_intact_totals(Transaction &tx, int64_t run);
std::vector<v1::UnitResult> load_unit_results(Transaction &tx, int64_t run, bool failed_only,
                                              int64_t offset, int64_t limit);

} // namespace dwarfcov
