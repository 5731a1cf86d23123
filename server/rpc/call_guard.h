// What every call passes through: its caller is identified and held to the rate, its error becomes
// a status code, and it is counted and logged.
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
  /// For callers with the worker scope, at any rate: the jobs limit it.
  grpc::Status handle_worker(grpc::ServerContext &context, const char *method, Work work) {
    return handle_call(context, method, /*for_workers=*/true, work);
  }

  /// For a long call, during which a token may be revoked.
  llvm::Expected<Caller> identify(grpc::ServerContext &context);

  /// Set once the server takes no more submissions.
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
