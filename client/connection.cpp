#include "client/connection.h"

#include "client/user_directories.h"

#include "llvm/Support/Regex.h"

#include <grpcpp/create_channel.h>

namespace dwarfcov {

void ConnectionOptions::add_to(Command &command) {
  command.option("--server", server, "The server's HOST:PORT");
  command.option("--db", database,
                 "A local database instead (default: ~/.local/share/dwarfcov/dwarfcov.db)");
  command.exclusive("--server", "--db");
}

llvm::Expected<Connection> Connection::open(const ConnectionOptions &options) {
  Connection connection;
  connection.server = options.server;
  if (options.server.empty()) {
    ServiceSettings settings = options.local;
    settings.database = options.database.empty() ? default_database() : options.database;
    if (llvm::Error error = Service::start(settings).moveInto(connection.service))
      return error;
    connection.client = v1::Dwarfcov::NewStub(connection.service->local_channel());
    return connection;
  }

  if (!llvm::Regex("^[^/ ]+:[0-9]+$").match(options.server))
    return llvm::createStringError("--server takes HOST:PORT, not '" + options.server + "'");
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2'000);
  connection.client = v1::Dwarfcov::NewStub(
      grpc::CreateCustomChannel(options.server, grpc::InsecureChannelCredentials(), arguments));
  return connection;
}

llvm::Error Connection::check(const grpc::Status &status, ExitCode if_not_found) const {
  switch (status.error_code()) {
  case grpc::OK:
    return llvm::Error::success();
  case grpc::NOT_FOUND:
    return exit_error(if_not_found, status.error_message());
  case grpc::INVALID_ARGUMENT:
  case grpc::ALREADY_EXISTS:
  case grpc::OUT_OF_RANGE:
    return exit_error(ExitCode::bad_input, status.error_message());
  case grpc::RESOURCE_EXHAUSTED: // Unless it is the server's disk, the request was too large.
    return exit_error(status.error_message().find("database error") == std::string::npos
                          ? ExitCode::bad_input
                          : ExitCode::run_failed,
                      status.error_message());
  case grpc::UNAVAILABLE:
  case grpc::DEADLINE_EXCEEDED:
  case grpc::UNIMPLEMENTED:
    if (!server.empty())
      return exit_error(ExitCode::run_failed, "cannot reach a dwarfcov server at " + server + ": " +
                                                  status.error_message());
    [[fallthrough]];
  default:
    return exit_error(ExitCode::run_failed, status.error_message());
  }
}

} // namespace dwarfcov
