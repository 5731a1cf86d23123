// Wraps every call: identifies the caller, applies the rate limit, turns an error into a status
// code, and counts and logs the call.
#pragma once

#include "server/observe/log.h"
#include "server/observe/server_metrics.h"
#include "server/rpc/caller.h"
#include "server/rpc/rate_limiter.h"

#include <grpcpp/server_context.h>

namespace dwarfcov {

class CallGuard {
public:
  /// Unless `is_shared`, every caller is the owner.
  CallGuard(Database &database, bool is_shared, uint64_t calls_per_second, Log log,
            ServerMetrics &metrics)
      : database(database), is_shared(is_shared), limiter(calls_per_second), log(log),
        metrics(metrics) {}

  using Work = llvm::function_ref<llvm::Error(const Caller &)>;
  /// `work` must check the caller's rights, or else read through its viewer.
  grpc::Status handle(grpc::ServerContext &context, const char *method, Work work) {
    return handle_call(context, method, /*for_workers=*/false, work);
  }
  /// Requires the worker scope, and applies no rate limit, since the jobs bound a worker's calls.
  grpc::Status handle_worker(grpc::ServerContext &context, const char *method, Work work) {
    return handle_call(context, method, /*for_workers=*/true, work);
  }

  /// Identifies the caller. A long call repeats this, since its token may be revoked meanwhile.
  llvm::Expected<Caller> identify(grpc::ServerContext &context);

  /// This is set once the server takes no more submissions.
  std::atomic<bool> stopping = false;

private:
  grpc::Status handle_call(grpc::ServerContext &context, const char *method, bool for_workers,
                           Work work);

  Database &database;
  bool is_shared;
  RateLimiter limiter;
  Log log;
  ServerMetrics &metrics;
};

} // namespace dwarfcov
