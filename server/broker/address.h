// The address of a broker, as NATS's own clients take it.
//
//   tls://user:pass%2Fword@one:4222,two     two servers of a cluster, with a password
//   nats://token@host                       a token
#pragma once

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace dwarfcov {

struct BrokerAddress {
  bool uses_tls = false;
  /// These two are decoded. A user without a password is a token.
  std::string user;
  std::optional<std::string> password;
  std::string host;
  std::string port;
};

/// Parses one URL, or several with commas between them. No error shows a password.
llvm::Expected<std::vector<BrokerAddress>> parse_broker_urls(llvm::StringRef urls);

/// Returns the URLs without their credentials, for messages.
std::string shown_broker_urls(llvm::StringRef urls);

} // namespace dwarfcov
