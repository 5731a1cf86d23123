#include "server/rpc/caller.h"

#include "server/store/tokens.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

llvm::Expected<Caller> Caller::identify(Transaction &tx, llvm::StringRef authorization) {
  if (!has_tokens(tx))
    return Caller{.kind = Kind::open_access};
  if (authorization.empty())
    return Caller{.kind = Kind::anonymous};
  if (!authorization.consume_front_insensitive("bearer "))
    return fail(ErrorKind::unauthenticated, "give the token as 'authorization: Bearer TOKEN'");
  std::optional<v1::Token> token = find_token(tx, authorization.trim());
  if (!token)
    return fail(ErrorKind::unauthenticated, "the token is not one of this server's");
  if (token->revoked_time() != 0)
    return fail(ErrorKind::unauthenticated, "token " + llvm::Twine(token->id()) + " was revoked");
  if (token->suspended())
    return fail(ErrorKind::unauthenticated,
                "the server was restored from a backup, so token " + llvm::Twine(token->id()) +
                    " waits for an admin to run 'dwarfcov token confirm " +
                    llvm::Twine(token->id()) + "'");
  return Caller{.kind = Kind::token_holder, .token = std::move(*token)};
}

bool Caller::has_scope(std::string_view scope) const {
  return kind == Kind::owner || (kind == Kind::open_access && scope != "admin") ||
         llvm::any_of(token.scopes(), [&](const std::string &own) {
           return own == scope || own == "admin" || (own == "submit" && scope == "read");
         });
}

llvm::Error Caller::require(std::string_view scope, const std::string &project) const {
  if (kind == Kind::anonymous)
    return fail(ErrorKind::unauthenticated,
                "a token with the scope '" + llvm::Twine(scope) + "' is needed");
  if (!has_scope(scope))
    return fail(ErrorKind::denied,
                kind == Kind::open_access
                    ? "a server without tokens is administered on its own machine, with --db"
                    : "the token lacks the scope '" + std::string(scope) + "'");
  if (!token.project().empty() && token.project() != project)
    return fail(ErrorKind::denied, "the token is for project '" + token.project() + "' alone");
  return llvm::Error::success();
}

Viewer Caller::viewer() const {
  bool reads = has_scope("read");
  return {.sees_all = reads && token.project().empty(),
          .project = reads ? token.project() : "",
          .has_token = kind != Kind::anonymous};
}

} // namespace dwarfcov
