// The client's way to the service: a server, or the same service started in this process.
#pragma once

#include "client/command.h"
#include "dwarfcov/v1/service.grpc.pb.h"
#include "server/rpc/service.h"

namespace dwarfcov {

struct ConnectionOptions {
  std::string server;
  std::string database;
  /// For the service in this process.
  ServiceSettings local = {.create_database = false, .workers = 0};

  void add_to(Command &command);
};

class Connection {
public:
  using Stub = v1::Dwarfcov::Stub;
  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext *, const Request &, Response *);

  static llvm::Expected<Connection> open(const ConnectionOptions &options);

  /// NOT_FOUND ends the command with `if_not_found`.
  template <typename Request, typename Response>
  llvm::Expected<Response> call(Method<Request, Response> method, const Request &request,
                                ExitCode if_not_found = ExitCode::bad_input) {
    Response response;
    if (llvm::Error error = check(attempt(method, request, response), if_not_found))
      return error;
    return response;
  }

  template <typename Request, typename Response>
  grpc::Status attempt(Method<Request, Response> method, const Request &request,
                       Response &response) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(5));
    return (*client.*method)(&context, request, &response);
  }

  llvm::Error check(const grpc::Status &status, ExitCode if_not_found = ExitCode::bad_input) const;
  Stub &stub() { return *client; }

private:
  std::string server;
  std::unique_ptr<Service> service;
  std::unique_ptr<Stub> client;
};

} // namespace dwarfcov
