// Connects the client to the service: a server, or the same service started in this process.
#pragma once

#include "client/cli/command.h"
#include "dwarfcov/v1/admin.grpc.pb.h"
#include "dwarfcov/v1/service.grpc.pb.h"
#include "server/rpc/remote.h"
#include "server/rpc/service.h"

namespace dwarfcov {

/// Adds --server and the options that say how to connect to it.
void add_remote_options(Command &command, RemoteSettings &settings);

/// Connects to the server, unless it is beyond loopback and only a checkout names it.
llvm::Expected<Remote> open_remote(const RemoteSettings &settings);

struct ConnectionOptions : RemoteSettings {
  std::string database;
  /// The settings of the service that runs in this process when no server is named.
  ServiceSettings local = {.create_database = false, .workers = 0};

  void add_to(Command &command);
};

class Connection {
public:
  using Stub = v1::Dwarfcov::Stub;
  template <typename AnyStub, typename Request, typename Response>
  using Method = grpc::Status (AnyStub::*)(grpc::ClientContext *, const Request &, Response *);

  static llvm::Expected<Connection> open(const ConnectionOptions &options);

  /// False if the service runs in this process.
  bool has_server() const { return !service; }

  /// Makes a call, and repeats it as `with_retries` does.
  template <typename AnyStub, typename Request, typename Response>
  llvm::Expected<Response> call(Method<AnyStub, Request, Response> method, const Request &request) {
    Response response;
    auto make_call = [&](grpc::ClientContext &context) {
      return (stub<AnyStub>().*method)(&context, request, &response);
    };
    if (llvm::Error error =
            with_retries([&] { return remote.call(make_call, {}, std::chrono::minutes(5)); }))
      return error;
    return response;
  }

  /// Works like `call`, but returns nothing instead of the error `not_found`.
  template <typename AnyStub, typename Request, typename Response>
  llvm::Expected<std::optional<Response>> find(Method<AnyStub, Request, Response> method,
                                               const Request &request) {
    std::optional<Response> response;
    llvm::Error error = call(method, request).moveInto(response);
    if (error && !has_kind(error, {ErrorKind::not_found}))
      return error;
    llvm::consumeError(std::move(error));
    return response;
  }

  /// Repeats `work` for a minute while the server is busy, or has answered before and is gone.
  /// `work` may use note_answer to start that minute afresh.
  llvm::Error with_retries(llvm::function_ref<llvm::Error()> work,
                           const std::stop_token &stop = {});
  void note_answer() { last_answer = std::chrono::steady_clock::now(); }

  /// Makes one try at a call, without a deadline. It is for use inside `with_retries`.
  llvm::Error try_once(Remote::Call make_call, const std::stop_token &stop = {}) {
    return remote.call(make_call, stop);
  }
  template <typename AnyStub = Stub> AnyStub &stub() {
    return *std::get<std::unique_ptr<AnyStub>>(stubs);
  }

private:
  bool named_by_checkout = false;
  std::unique_ptr<Service> service;
  Remote remote;
  std::tuple<std::unique_ptr<Stub>, std::unique_ptr<v1::Admin::Stub>> stubs;
  std::optional<std::chrono::steady_clock::time_point> last_answer;
};

} // namespace dwarfcov
