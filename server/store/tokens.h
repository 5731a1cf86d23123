// Stores access tokens, of which only a hash is kept, and whether each project is public.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

llvm::Expected<v1::CreateTokenResponse> create_token(Transaction &tx, const v1::Token &wanted);

/// Revoked tokens count, so that revoking the last one does not open a server to all.
bool has_tokens(Transaction &tx);
/// Finds a token by its secret, even if it is revoked.
std::optional<v1::Token> find_token(Transaction &tx, std::string_view secret);
std::optional<v1::Token> load_token(Transaction &tx, int64_t id);
/// Lists the tokens of `project`, or all tokens if that is empty.
v1::ListTokensResponse list_tokens(Transaction &tx, const std::string &project);
llvm::Error revoke_token(Transaction &tx, int64_t id);
/// Ends the suspension that a backup has put the token under.
llvm::Error confirm_token(Transaction &tx, int64_t id);

llvm::Error set_visibility(Transaction &tx, const v1::Visibility &visibility);

} // namespace dwarfcov
