// The options and the connection that the commands which read recorded runs share.
#pragma once

#include "client/cli/output.h"
#include "client/connection/connection.h"
#include "client/sources/identity.h"

namespace dwarfcov {

struct QueryOptions {
  IdentityOptions identity;
  ConnectionOptions connection;
  OutputOptions output;

  /// `more_formats` are the formats that the command prints by itself.
  void add_to(Command &command, const std::vector<std::string> &more_formats = {});
};

llvm::Error check_glob(const std::string &text);

/// Adds --path, --function and --variable.
void add_filter_options(Command &command, v1::Filter &filter);

struct Query {
  Identity identity;
  Connection connection;
  std::string series;

  static llvm::Expected<Query> open(const QueryOptions &options);

  /// An empty `revision` means the current commit.
  v1::RunSelector selector(const std::string &revision, const std::string &variant) const;
};

/// Splits FUNCTION:NAME at the last colon, since a C++ function's name has others.
llvm::Expected<v1::Filter> parse_variable(llvm::StringRef given);

} // namespace dwarfcov
