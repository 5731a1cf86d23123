// What each path answers: the dashboard's files, and /api/v1/CALL for each call that only reads.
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

/// As JSON: {"message": ...}.
Reply refusal(int status, llvm::StringRef message);

class Routes {
public:
  Routes(const std::shared_ptr<grpc::Channel> &service, int grpc_port);

  Reply get(const std::string &path, const Parameters &parameters) const;

private:
  std::map<std::string, std::function<Reply(const Parameters &)>> by_path;
};

} // namespace dwarfcov
