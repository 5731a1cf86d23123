#include "server/rpc/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

namespace dwarfcov {

bool is_loopback(llvm::StringRef host) {
  // What only looks like an address, such as 127.0.0.999, would be looked up as a name.
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.str().c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

llvm::Error TlsFiles::check() const {
  if (certificate.empty() != key.empty())
    return llvm::createStringError("--tls-cert and --tls-key go together");
  if (certificate.empty())
    return llvm::Error::success();
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char *, int, int, void *) { return 0; });
  auto failure = [](const std::string &what) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code))
                                                : ERR_reason_error_string(code);
    return llvm::createStringError(what + ": " + (reason ? reason : "unknown cause"));
  };
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate.c_str()) != 1)
    return failure(certificate + ": cannot read a PEM certificate");
  if (SSL_CTX_use_PrivateKey_file(context.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1)
    return failure(key + ": cannot read the unencrypted PEM key of " + certificate);
  return llvm::Error::success();
}

} // namespace dwarfcov
