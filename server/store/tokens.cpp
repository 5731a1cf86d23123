#include "server/store/tokens.h"

#include "server/store/commits.h"
#include "support/digest.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/RandomNumberGenerator.h"

#include <set>

namespace dwarfcov {
namespace {

constexpr llvm::StringRef known_scopes[] = {"read", "submit", "worker", "admin"};

llvm::Expected<std::string> scopes_text(const v1::Token &token) {
  std::set<std::string> scopes;
  for (llvm::StringRef scope : token.scopes())
    if (!llvm::is_contained(known_scopes, *scopes.insert(scope.trim().lower()).first))
      return llvm::createStringError("'" + scope + "' is not a scope; there are " +
                                     llvm::join(llvm::ArrayRef(known_scopes), ", "));
  if (scopes.empty())
    return llvm::createStringError("a token needs a scope, of " +
                                   llvm::join(llvm::ArrayRef(known_scopes), ", "));
  return llvm::join(scopes, ",");
}

} // namespace

llvm::Expected<v1::CreateTokenResponse> create_token(Transaction &tx, const v1::Token &wanted) {
  if (llvm::Error error = check_name(wanted.project(), "project", /*required=*/false))
    return error;
  if (llvm::Error error = check_name(wanted.name(), "token", /*required=*/false))
    return error;
  llvm::Expected<std::string> scopes = scopes_text(wanted);
  if (!scopes)
    return scopes.takeError();

  // With 256 random bits there is nothing to guess, so a fast hash without salt will do.
  std::array<uint8_t, 32> random;
  if (std::error_code error = llvm::getRandomBytes(random.data(), random.size()))
    return fail(ErrorKind::internal, "cannot get random bytes: " + error.message());
  v1::CreateTokenResponse response;
  response.set_secret("dwc_" + llvm::toHex(random, /*LowerCase=*/true));
  *response.mutable_token() = *load_token(
      tx, tx.insert("INSERT INTO tokens (digest, project, scopes, name, created_time)"
                    " VALUES (?, ?, ?, ?, unixepoch())",
                    digest_of(response.secret()), wanted.project(), *scopes, wanted.name()));
  return response;
}

bool has_tokens(Transaction &tx) { return tx.find("SELECT 1 FROM tokens LIMIT 1").has_value(); }

std::optional<v1::Token> find_token(Transaction &tx, std::string_view secret) {
  std::optional<int64_t> id = tx.find("SELECT id FROM tokens WHERE digest = ?", digest_of(secret));
  return id ? load_token(tx, *id) : std::nullopt;
}

std::optional<v1::Token> load_token(Transaction &tx, int64_t id) {
  Rows row = tx.query("SELECT project, scopes, name, created_time, revoked_time, suspended FROM "
                      "tokens WHERE id = ?",
                      id);
  if (!row.next())
    return std::nullopt;
  v1::Token token;
  token.set_id(id);
  token.set_project(row.text(0));
  std::string scopes = row.text(1);
  for (llvm::StringRef scope : llvm::split(scopes, ','))
    token.add_scopes(scope.str());
  token.set_name(row.text(2));
  token.set_created_time(row.integer(3));
  token.set_revoked_time(row.integer(4));
  token.set_suspended(row.integer(5));
  return token;
}

v1::ListTokensResponse list_tokens(Transaction &tx, const std::string &project) {
  v1::ListTokensResponse response;
  for (int64_t id :
       tx.find_all("SELECT id FROM tokens WHERE ? IN ('', project) ORDER BY id", project))
    *response.add_tokens() = *load_token(tx, id);
  return response;
}

llvm::Error revoke_token(Transaction &tx, int64_t id) {
  tx.execute("UPDATE tokens SET revoked_time = unixepoch(), suspended = 0"
             " WHERE id = ? AND revoked_time = 0",
             id);
  return llvm::Error::success();
}

llvm::Error confirm_token(Transaction &tx, int64_t id) {
  if (!tx.execute("UPDATE tokens SET suspended = 0 WHERE id = ? AND revoked_time = 0", id))
    return llvm::createStringError("token " + llvm::Twine(id) + " was revoked; create a new one");
  return llvm::Error::success();
}

llvm::Error set_visibility(Transaction &tx, const v1::Visibility &visibility) {
  llvm::Expected<int64_t> project = find_project(tx, visibility.project());
  if (project)
    tx.execute("UPDATE projects SET is_public = ?, was_public = 0 WHERE id = ?",
               int64_t{visibility.is_public()}, *project);
  return project.takeError();
}

} // namespace dwarfcov
