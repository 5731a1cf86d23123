// Who is calling, and what they may do.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

struct Caller {
  enum class Kind {
    /// The caller has opened the database file itself, so it could do anything to it anyway.
    owner,
    /// The server has no tokens, so the caller may do everything but administer it.
    open_access,
    /// The server has tokens, and the caller showed none.
    anonymous,
    token_holder,
  };
  Kind kind = Kind::owner;
  /// The caller's token. It is empty unless `kind` is token_holder.
  v1::Token token;

  /// Identifies a caller by its "authorization" header, which may be empty. A bad token is an
  /// error, and is never treated as no token.
  static llvm::Expected<Caller> identify(Transaction &tx, llvm::StringRef authorization);

  /// Whether the caller has `scope` in its token's project, or in all if the token names none.
  bool has_scope(std::string_view scope) const;
  /// Fails unless the caller has `scope` in `project`. An empty `project` asks for all projects.
  llvm::Error require(std::string_view scope, const std::string &project) const;
  llvm::Error require_somewhere(std::string_view scope) const {
    return require(scope, token.project());
  }
  Viewer viewer() const;
};

} // namespace dwarfcov
