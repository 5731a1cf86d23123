// Who is calling, and what they may do.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

struct Caller {
  enum class Kind {
    /// Has opened the database file, so could do anything to it anyway.
    owner,
    /// Of a server without tokens. May do all but administer it.
    open_access,
    anonymous,
    token_holder,
  };
  Kind kind = Kind::owner;
  /// Of a holder.
  v1::Token token;

  /// From a call's "authorization" header, which may be empty. A bad token is an error, and never
  /// stands for none.
  static llvm::Expected<Caller> identify(Transaction &tx, llvm::StringRef authorization);

  /// For the token's own project, or for all if it has none.
  bool has_scope(std::string_view scope) const;
  /// An empty `project` asks for all projects.
  llvm::Error require(std::string_view scope, const std::string &project) const;
  llvm::Error require_somewhere(std::string_view scope) const {
    return require(scope, token.project());
  }
  Viewer viewer() const;
};

} // namespace dwarfcov
