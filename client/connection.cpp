#include "client/connection.h"

#include "client/output.h"
#include "client/settings.h"
#include "client/user_directories.h"
#include "server/pause.h"

#include <grpc/support/log.h>

namespace dwarfcov {
namespace {

std::string distrust_advice() {
  return "only the checkout's dwarfcov.toml names this server; to trust it, name it " +
         trusted_places("server");
}

} // namespace

void add_remote_options(Command &command, RemoteSettings &settings) {
  command.option("--server", settings.server, "The server's HOST:PORT");
  command.note_if_from_checkout("--server", settings.named_by_checkout);
  command.flag("--tls", settings.tls, "Connect with TLS, trusting the system's authorities");
  command.option("--tls-ca", settings.ca_file, "Connect with TLS, trusting this PEM file");
  command.option("--token-file", settings.token_file,
                 "The file that holds the token (default: the variable DWARFCOV_TOKEN)");
  command.flag("--allow-plaintext", settings.allow_plaintext,
               "Send the token beyond loopback without TLS");
}

llvm::Expected<Remote> open_remote(const RemoteSettings &settings) {
  if (settings.named_by_checkout && !is_loopback(settings.host()))
    return llvm::createStringError("nothing is sent to " + settings.server + ", since " +
                                   distrust_advice());
  return Remote::open(settings);
}

void ConnectionOptions::add_to(Command &command) {
  add_remote_options(command, *this);
  command.option("--db", database,
                 "A local database instead (default: ~/.local/share/dwarfcov/dwarfcov.db)");
  command.exclusive("--server", "--db");
}

llvm::Expected<Connection> Connection::open(const ConnectionOptions &options) {
  Connection connection;
  connection.server = options.server;
  connection.named_by_checkout = options.named_by_checkout && !options.server.empty();
  gpr_set_log_function([](gpr_log_func_args *) {}); // A call's status says the same.
  if (options.server.empty()) {
    ServiceSettings settings = options.local;
    settings.database = database_or_default(options.database);
    if (llvm::Error error = Service::start(settings).moveInto(connection.service))
      return error;
    connection.remote.channel = connection.service->local_channel();
  } else if (llvm::Error error = open_remote(options).moveInto(connection.remote)) {
    return error;
  }
  connection.client = v1::Dwarfcov::NewStub(connection.remote.channel);
  return connection;
}

grpc::Status Connection::persist(llvm::function_ref<grpc::Status()> call,
                                 const std::stop_token &stop) {
  std::optional<std::chrono::steady_clock::time_point> told_after, deadline;
  for (int busy_tries = 0;;) {
    grpc::Status status = call();
    if (is_busy(status) && !server.empty()) {
      if (busy_tries++ == 0)
        tell("Waiting up to a minute: " + status.error_message());
      if (busy_tries <= 30 && pause_for(std::chrono::seconds(2), stop))
        continue;
    }
    if (status.error_code() != grpc::UNAVAILABLE) {
      note_answer();
      return status;
    }
    if (server.empty() || !last_answer)
      return status;
    auto now = std::chrono::steady_clock::now();
    if (std::exchange(told_after, last_answer) != last_answer) {
      tell("The server has gone; waiting a minute for it to come back.");
      deadline = now + std::chrono::minutes(1);
    }
    if (now > deadline || !pause_for(std::chrono::milliseconds(250), stop)) {
      last_answer.reset();
      return status;
    }
  }
}

llvm::Error Connection::check(const grpc::Status &status, ExitCode if_not_found) const {
  switch (status.error_code()) {
  case grpc::OK:
    return llvm::Error::success();
  case grpc::NOT_FOUND:
    return exit_error(if_not_found, status.error_message());
  case grpc::UNAUTHENTICATED:
    return exit_error(ExitCode::bad_input,
                      status.error_message() +
                          (named_by_checkout      ? "; none was sent, since " + distrust_advice()
                           : remote.token.empty() ? "; set DWARFCOV_TOKEN or --token-file"
                                                  : ""));
  case grpc::INVALID_ARGUMENT:
  case grpc::ALREADY_EXISTS:
  case grpc::OUT_OF_RANGE:
  case grpc::PERMISSION_DENIED:
    return exit_error(ExitCode::bad_input, status.error_message());
  case grpc::RESOURCE_EXHAUSTED:
    return exit_error(is_busy(status) ? ExitCode::run_failed : ExitCode::bad_input,
                      status.error_message());
  case grpc::UNAVAILABLE:
  case grpc::DEADLINE_EXCEEDED:
  case grpc::UNIMPLEMENTED:
    if (!server.empty())
      return exit_error(ExitCode::run_failed, "cannot reach a dwarfcov server at " + server + ": " +
                                                  explain_absence(status));
    [[fallthrough]];
  default:
    return exit_error(ExitCode::run_failed, status.error_message());
  }
}

} // namespace dwarfcov
