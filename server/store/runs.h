// Stores and loads runs. A run is started, gets its units one by one, and ends in one transaction.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "metrics/model/runs.h"
#include "server/store/database.h"

namespace dwarfcov {

struct NewRun {
  /// The origin's series must be set.
  v1::Origin origin;
  v1::Setup setup;
  std::vector<std::string> notes;
  std::string request_id;
  /// A digest of everything that decides the results.
  std::string request_digest;
  /// A digest of the same inputs, without the variants and audits.
  std::string inputs_digest;
  int64_t units = 0;
  bool recorded = true;
  bool named_files = false;
  bool for_gate = false;
  /// SubmitRequest.gate, serialized. Empty if there is none.
  std::string gate;
  /// Whether some unit has no intact stored result, so that no ended run can answer the request.
  bool needs_compiling = false;
};

struct StartedRun {
  int64_t id = 0;
  /// Whether this is an earlier request's run, to which there is nothing to add.
  bool repeated = false;
};

llvm::Expected<StartedRun> start_run(Transaction &tx, const NewRun &run);

void add_unit_to_run(Transaction &tx, int64_t run, int64_t unit, bool reused);

/// Ends the run and drops its jobs. Returns false, having done nothing, if it has ended already.
bool end_run(Transaction &tx, int64_t run, v1::Run::State state,
             const std::vector<v1::VariantResult> &variants, const std::string &note = "");

/// Takes back one of the requests for `run`. Returns whether others are left.
bool withdraw_request(Transaction &tx, int64_t run);

/// If `key` is given, a run with another key counts as missing.
llvm::Expected<v1::Run> load_run(Transaction &tx, int64_t run, const std::string &key = "");
v1::RunName name_of_run(Transaction &tx, int64_t run);
/// These two fail if the stored message is damaged.
llvm::Expected<v1::Setup> load_setup(Transaction &tx, int64_t run);
llvm::Expected<std::vector<v1::VariantResult>> load_variants(Transaction &tx, int64_t run);
/// Whether load_setup and load_variants would both succeed.
bool has_intact_totals(Transaction &tx, int64_t run);
std::vector<v1::UnitResult> load_unit_results(Transaction &tx, int64_t run, bool failed_only,
                                              int64_t limit);

} // namespace dwarfcov
