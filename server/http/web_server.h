// The dashboard and the API's read-only calls, over HTTP. It is one more client of the gRPC
// service, so the two cannot disagree.
#pragma once

#include "server/rpc/tls.h"

#include <memory>

namespace grpc {
class Channel;
}

namespace dwarfcov {

class WebServer {
public:
  /// Port 0 picks a free one. An empty dashboard tells users to submit to `grpc_port`.
  static llvm::Expected<std::unique_ptr<WebServer>>
  start(llvm::StringRef host, int port, const TlsFiles &tls,
        const std::shared_ptr<grpc::Channel> &service, int grpc_port);
  /// Waits for the requests in progress.
  ~WebServer();

  int port() const;

private:
  struct Parts;
  WebServer();
  std::unique_ptr<Parts> parts;
};

} // namespace dwarfcov
