// Serves the dashboard and the API's read-only calls over HTTP. The web server is a client of the
// gRPC service, so HTTP and gRPC cannot give different answers.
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
  struct State;
  WebServer();
  std::unique_ptr<State> state;
};

} // namespace dwarfcov
