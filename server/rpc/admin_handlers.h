// Implements the calls of admin.proto: tokens, visibility, expiry, deleting, renaming, status and
// metrics.
#pragma once

#include "dwarfcov/v1/admin.grpc.pb.h"
#include "server/jobs/scheduler.h"
#include "server/queries/verdicts.h"
#include "server/rpc/call_guard.h"

namespace dwarfcov {

class AdminHandlers final : public v1::Admin::Service {
public:
  using Context = grpc::ServerContext;
  using Status = grpc::Status;

  AdminHandlers(CallGuard &guard, Database &database, Scheduler &scheduler, Verdicts &verdicts,
                bool has_broker, Log log, ServerMetrics &metrics)
      : guard(guard), database(database), scheduler(scheduler), verdicts(verdicts),
        has_broker(has_broker), log(log), metrics(metrics) {}

  Status CreateToken(Context *, const v1::Token *, v1::CreateTokenResponse *) override;
  Status ListTokens(Context *, const v1::ListTokensRequest *, v1::ListTokensResponse *) override;
  Status RevokeToken(Context *, const v1::RevokeTokenRequest *, v1::Token *) override;
  Status ConfirmToken(Context *, const v1::ConfirmTokenRequest *, v1::Token *) override;
  Status SetVisibility(Context *, const v1::Visibility *, v1::Visibility *) override;
  Status Expire(Context *, const v1::ExpireRequest *, v1::ExpireResponse *) override;
  Status Delete(Context *, const v1::DeleteRequest *, v1::DeleteResponse *) override;
  Status Rename(Context *, const v1::RenameRequest *, v1::RenameResponse *) override;
  Status GetStatus(Context *, const v1::GetStatusRequest *, v1::ServerStatus *) override;
  Status GetMetrics(Context *, const v1::GetStatusRequest *, v1::GetMetricsResponse *) override;

private:
  using TokenChange = llvm::Error (*)(Transaction &, int64_t id);
  llvm::Error change_token(const Caller &caller, int64_t id, TokenChange change,
                           const std::string &verb, v1::Token &changed);
  v1::Load load();
  std::vector<v1::Trend> default_branch_tips();
  void log_change(const Caller &caller, const char *event, const llvm::Twine &change);

  CallGuard &guard;
  Database &database;
  Scheduler &scheduler;
  Verdicts &verdicts;
  bool has_broker;
  Log log;
  ServerMetrics &metrics;
};

} // namespace dwarfcov
