// The client's way to the service: a server, or the same service started in this process.
#pragma once

#include "client/command.h"
#include "dwarfcov/v1/service.grpc.pb.h"
#include "server/rpc/remote.h"
#include "server/rpc/service.h"

namespace dwarfcov {

/// --server, and how to connect to it.
void add_remote_options(Command &command, RemoteSettings &settings);

/// Refuses a server beyond loopback that only a checkout names.
llvm::Expected<Remote> open_remote(const RemoteSettings &settings);

struct ConnectionOptions : RemoteSettings {
  std::string database;
  /// For the service in this process.
  ServiceSettings local = {.create_database = false, .workers = 0};

  void add_to(Command &command);
};

class Connection {
public:
  using Stub = v1::Dwarfcov::Stub;
  template <typename AnyStub, typename Request, typename Response>
  using Method = grpc::Status (AnyStub::*)(grpc::ClientContext *, const Request &, Response *);

  static llvm::Expected<Connection> open(const ConnectionOptions &options);

  /// NOT_FOUND ends the command with `if_not_found`.
  template <typename AnyStub, typename Request, typename Response>
  llvm::Expected<Response> call(Method<AnyStub, Request, Response> method, const Request &request,
                                ExitCode if_not_found = ExitCode::bad_input) {
    Response response;
    if (llvm::Error error = check(attempt(method, request, response), if_not_found))
      return error;
    return response;
  }

  template <typename AnyStub, typename Request, typename Response>
  grpc::Status attempt(Method<AnyStub, Request, Response> method, const Request &request,
                       Response &response) {
    AnyStub any(remote.channel);
    return persist([&] {
      return (any.*method)(remote.context(std::chrono::minutes(5)).get(), request, &response);
    });
  }

  /// Repeats `call` for a minute while the server is busy, or has answered before and is gone.
  /// `call` may use note_answer to start that minute afresh.
  grpc::Status persist(llvm::function_ref<grpc::Status()> call, const std::stop_token &stop = {});
  void note_answer() { last_answer = std::chrono::steady_clock::now(); }

  llvm::Error check(const grpc::Status &status, ExitCode if_not_found = ExitCode::bad_input) const;
  /// These two are for streams.
  Stub &stub() { return *client; }
  std::unique_ptr<grpc::ClientContext> context() const { return remote.context(); }

private:
  std::string server;
  bool named_by_checkout = false;
  std::unique_ptr<Service> service;
  Remote remote;
  std::unique_ptr<Stub> client;
  std::optional<std::chrono::steady_clock::time_point> last_answer;
};

} // namespace dwarfcov
