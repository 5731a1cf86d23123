// Lets libnats use TLS with a broker that offers it, but does not require it.
//
// Such a broker greets with "tls_available". Debian 12's libnats knows only "tls_required", and
// gives up. So libnats connects to this relay on loopback, which changes that one word and then
// copies bytes. TLS runs from end to end, and the certificate is checked as ever.
#pragma once

#include "server/broker/address.h"

#include <memory>
#include <thread>

namespace dwarfcov {

class TlsRelay {
public:
  /// Connects to the broker, and waits for one connection to pass on. Null if either fails.
  static std::unique_ptr<TlsRelay> start(const BrokerAddress &broker);
  ~TlsRelay();

  std::string url() const { return "tls://127.0.0.1:" + std::to_string(port); }

private:
  void relay();

  int listener = -1;
  int upstream = -1;
  int port = 0;
  std::thread thread;
};

} // namespace dwarfcov
