// Maps each HTTP path to its handler. The paths are the dashboard's files, /api/v1/CALL for each
// gRPC call that only reads, the badge, and the health checks and metrics for monitoring.
#pragma once

#include "server/http/parameters.h"

#include <functional>
#include <memory>

namespace grpc {
class Channel;
}

namespace dwarfcov {

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
};

struct HttpRequest {
  const QueryParameters &parameters;
  /// The Authorization header. The service checks its token as it does for a gRPC client.
  std::string authorization;
  std::string client_address;
};

/// The body is JSON of the form {"message": ...}.
HttpResponse error_response(int status, llvm::StringRef message);

class Routes {
public:
  Routes(const std::shared_ptr<grpc::Channel> &service, int grpc_port);

  HttpResponse get(const std::string &path, const HttpRequest &http) const;

private:
  std::map<std::string, std::function<HttpResponse(const HttpRequest &)>> handlers;
};

} // namespace dwarfcov
