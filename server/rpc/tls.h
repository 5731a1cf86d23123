// Checks of TLS files, and of the addresses that may go without TLS, for servers and clients.
#pragma once

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// `host` is as in a URL, without the port.
bool is_loopback(llvm::StringRef host);

/// The paths of a server's PEM files. Both are empty without TLS.
struct TlsFiles {
  std::string certificate;
  std::string key;

  explicit operator bool() const { return !certificate.empty(); }
  /// Says what is wrong with the files. gRPC and httplib would only say that they cannot listen.
  llvm::Error check() const;
};

} // namespace dwarfcov
