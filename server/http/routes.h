// What each path answers: the dashboard's files, /api/v1/CALL for each call that only reads, and
// what monitors ask for.
#pragma once

#include "server/http/parameters.h"

#include <functional>
#include <memory>

namespace grpc {
class Channel;
}

namespace dwarfcov {

struct Reply {
  int status = 200;
  std::string content_type;
  std::string body;
};

struct Visit {
  const Parameters &parameters;
  /// The header, which the service checks as it does for any caller.
  std::string authorization;
  std::string address;
};

/// As JSON: {"message": ...}.
Reply refusal(int status, llvm::StringRef message);

class Routes {
public:
  Routes(const std::shared_ptr<grpc::Channel> &service, int grpc_port);

  Reply get(const std::string &path, const Visit &visit) const;

private:
  std::map<std::string, std::function<Reply(const Visit &)>> by_path;
};

} // namespace dwarfcov
