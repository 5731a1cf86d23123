// Certificates and addresses, for both ends of a connection.
#pragma once

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// `host` is as in a URL, without the port.
bool is_loopback(llvm::StringRef host);

/// PEM files. Both are empty without TLS.
struct TlsFiles {
  std::string certificate;
  std::string key;

  explicit operator bool() const { return !certificate.empty(); }
  /// gRPC and httplib would only say that they cannot listen.
  llvm::Error check() const;
};

} // namespace dwarfcov
