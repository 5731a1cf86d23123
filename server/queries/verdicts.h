// Gives each point of a trend the verdict that `ci` gives for its commit.
//
// A verdict costs a comparison, so it is stored. It holds while the run's nearest measured ancestor
// and its gate stay the same, and for good once either run has lost its detail. A server works
// verdicts out as runs end, and a query those that are still missing.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "server/queries/report_queries.h"

#include <stop_token>

namespace dwarfcov {

class Verdicts {
public:
  Verdicts(Database &database, ReportQueries &reports) : database(database), reports(reports) {}

  /// Fills in the gate's variant, and the verdicts that `request` asks for.
  void add_to(Transaction &tx, const v1::GetTrendRequest &request, v1::Trend &trend);

  /// Expires runs, once each has the verdict that could not be worked out afterwards.
  llvm::Expected<v1::ExpireResponse> judge_and_expire(const v1::ExpireRequest &request,
                                                      const Viewer &viewer,
                                                      const std::stop_token &stop = {});

  /// Judges each run that ends, and those that have none yet, until `stop`.
  void follow_runs(const std::stop_token &stop);

private:
  struct Context;
  struct StoredVerdict;

  static Context context_of(Transaction &tx, int64_t run);
  v1::TrendPoint find(Transaction &tx, const Context &context, int64_t run,
                      const std::string &variant, std::vector<StoredVerdict> &fresh);
  llvm::Error compare(Transaction &tx, v1::CompareRequest request, v1::TrendPoint &verdict);
  void judge(Transaction &tx, int64_t run);
  void judge_run_and_children(int64_t run);
  void store(const std::vector<StoredVerdict> &fresh);

  Database &database;
  ReportQueries &reports;
  /// A query does not see what others store while it runs, and would work the same out again.
  LruCache<v1::TrendPoint> recent{1000};
  /// Each comparison holds two runs in memory.
  std::mutex comparing;
};

} // namespace dwarfcov
