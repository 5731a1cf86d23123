#include "server/rpc/admin_handlers.h"

#include "server/store/editing.h"
#include "server/store/retention.h"
#include "server/store/selection.h"
#include "server/store/tokens.h"
#include "server/store/trend.h"
#include "support/text.h"
#include "support/version.h"

namespace dwarfcov {

void AdminHandlers::log_change(const Caller &caller, const char *event, const llvm::Twine &change) {
  int64_t id = caller.token.id();
  log.info(event, "Token " + llvm::Twine(id) + " " + change, {{"token_id", id}});
}

grpc::Status AdminHandlers::CreateToken(Context *context, const v1::Token *request,
                                        v1::CreateTokenResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require("admin", request->project()))
      return error;
    Transaction tx = database.write();
    if (llvm::Error error = create_token(tx, *request).moveInto(*response))
      return error;
    tx.commit();
    log_change(caller, "token_created", "created token " + llvm::Twine(response->token().id()));
    return llvm::Error::success();
  });
}

grpc::Status AdminHandlers::ListTokens(Context *context, const v1::ListTokensRequest *,
                                       v1::ListTokensResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require_somewhere("admin"))
      return error;
    Transaction tx = database.read();
    *response = list_tokens(tx, caller.token.project());
    return llvm::Error::success();
  });
}

llvm::Error AdminHandlers::change_token(const Caller &caller, int64_t id, TokenChange change,
                                        const std::string &verb, v1::Token &changed) {
  if (llvm::Error error = caller.require_somewhere("admin"))
    return error;
  Transaction tx = database.write();
  std::optional<v1::Token> token = load_token(tx, id);
  // To a project's admin, another project's token is the same as none.
  if (llvm::Error error = caller.require("admin", token ? token->project() : ""))
    return error;
  if (!token)
    return fail(ErrorKind::not_found, "there is no token " + llvm::Twine(id));
  if (llvm::Error error = change(tx, id))
    return error;
  changed = *load_token(tx, id);
  tx.commit();
  log_change(caller, ("token_" + verb).c_str(), verb + " token " + llvm::Twine(id));
  return llvm::Error::success();
}

grpc::Status AdminHandlers::RevokeToken(Context *context, const v1::RevokeTokenRequest *request,
                                        v1::Token *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) {
    return change_token(caller, request->id(), revoke_token, "revoked", *response);
  });
}

grpc::Status AdminHandlers::ConfirmToken(Context *context, const v1::ConfirmTokenRequest *request,
                                         v1::Token *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) {
    return change_token(caller, request->id(), confirm_token, "confirmed", *response);
  });
}

grpc::Status AdminHandlers::SetVisibility(Context *context, const v1::Visibility *request,
                                          v1::Visibility *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require("admin", request->project()))
      return error;
    Transaction tx = database.write(caller.viewer());
    if (llvm::Error error = set_visibility(tx, *request))
      return error;
    tx.commit();
    *response = *request;
    log_change(caller, "visibility_set",
               "made " + request->project() + (request->is_public() ? " public" : " private"));
    return llvm::Error::success();
  });
}

grpc::Status AdminHandlers::Expire(Context *context, const v1::ExpireRequest *request,
                                   v1::ExpireResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require("admin", request->project()))
      return error;
    if (llvm::Error error =
            verdicts.judge_and_expire(*request, caller.viewer()).moveInto(*response))
      return error;
    log_change(caller, "expired", "expired " + llvm::Twine(response->freed_bytes()) + " bytes");
    return llvm::Error::success();
  });
}

grpc::Status AdminHandlers::Delete(Context *context, const v1::DeleteRequest *request,
                                   v1::DeleteResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require_somewhere("admin"))
      return error;
    std::string project;
    if (Transaction tx = database.read(caller.viewer());
        llvm::Error error = project_to_delete_from(tx, *request).moveInto(project))
      return error;
    if (llvm::Error error = caller.require("admin", project))
      return error;
    if (llvm::Error error = delete_runs(database, project, *request).moveInto(*response))
      return error;
    if (response->deleted())
      log_change(caller, "deleted",
                 "deleted " + count_text(response->run_count(), "run") + " of " + project);
    return llvm::Error::success();
  });
}

grpc::Status AdminHandlers::Rename(Context *context, const v1::RenameRequest *request,
                                   v1::RenameResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    // A project's own admin could otherwise take a name that is meant for somebody else.
    bool is_part = request->has_series() || request->has_branch();
    if (llvm::Error error = caller.require("admin", is_part ? request->project() : ""))
      return error;
    if (llvm::Error error = rename(database, *request).moveInto(*response))
      return error;
    log_change(caller, "renamed",
               "renamed " + (is_part ? request->series() + request->branch() + " of " : "") +
                   request->project() + " to " + request->new_name());
    return llvm::Error::success();
  });
}

/// Returns a trend of one commit for each series of each project.
std::vector<v1::Trend> AdminHandlers::default_branch_tips() {
  std::vector<v1::Trend> tips;
  Transaction tx = database.read();
  for (Rows rows = tx.query("SELECT DISTINCT projects.name, series.name FROM series JOIN projects "
                            "ON projects.id = project");
       rows.next();) {
    v1::RunSelector selector;
    selector.set_project(rows.text(0));
    selector.set_series(rows.text(1));
    // A series without results, or a damaged one, must not take the other metrics with it.
    std::optional<v1::Run> latest = llvm::expectedToOptional(select_run(tx, selector));
    if (!latest)
      continue;
    v1::GetTrendRequest request;
    request.set_project(rows.text(0));
    request.set_series(rows.text(1));
    request.set_commit(latest->commit());
    request.set_limit(1);
    request.set_verdicts(v1::GetTrendRequest::VERDICTS_ONE_VARIANT);
    if (std::optional<v1::Trend> tip = llvm::expectedToOptional(load_trend(tx, request)))
      verdicts.add_to(tx, request, tips.emplace_back(std::move(*tip)));
  }
  return tips;
}

v1::Load AdminHandlers::load() {
  v1::Load load = scheduler.load();
  load.set_has_broker(has_broker);
  load.set_broker_works(has_broker && load.broker_works());
  load.set_database_bytes(*database.read().find(
      "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
  return load;
}

grpc::Status AdminHandlers::GetStatus(Context *context, const v1::GetStatusRequest *,
                                      v1::ServerStatus *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) {
    response->set_version(DWARFCOV_VERSION);
    response->set_ready(!guard.stopping);
    Transaction tx = database.read();
    response->set_requires_tokens(has_tokens(tx));
    if (caller.kind == Caller::Kind::token_holder)
      *response->mutable_token() = caller.token;
    if (caller.viewer().sees_all)
      *response->mutable_load() = load();
    return llvm::Error::success();
  });
}

grpc::Status AdminHandlers::GetMetrics(Context *context, const v1::GetStatusRequest *,
                                       v1::GetMetricsResponse *response) {
  return guard.handle(*context, __func__, [&](const Caller &caller) -> llvm::Error {
    if (llvm::Error error = caller.require("read", ""))
      return error;
    response->set_text(metrics.text(load(), default_branch_tips()));
    return llvm::Error::success();
  });
}

} // namespace dwarfcov
