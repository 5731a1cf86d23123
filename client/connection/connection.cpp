#include "client/connection/connection.h"

#include "client/cli/settings.h"
#include "client/sources/work_tree.h"
#include "support/console.h"
#include "support/retry.h"
#include "support/user_directories.h"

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
  command.validate("--db", check_output_path);
  command.exclusive("--server", "--db");
}

llvm::Expected<Connection> Connection::open(const ConnectionOptions &options) {
  Connection connection;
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
  connection.stubs = {v1::Dwarfcov::NewStub(connection.remote.channel),
                      v1::Admin::NewStub(connection.remote.channel)};
  return connection;
}

llvm::Error Connection::with_retries(llvm::function_ref<llvm::Error()> work,
                                     const std::stop_token &stop) {
  using namespace std::chrono_literals;
  std::optional<std::chrono::steady_clock::time_point> told_after, deadline;
  int busy_tries = 0;
  auto delay_after = [&](const Failure &failure) -> RetryDelay {
    if (service)
      return std::nullopt;
    if (failure.kind == ErrorKind::busy) {
      if (busy_tries++ == 0)
        tell("Waiting up to a minute: " + failure.text);
      return busy_tries <= 30 ? RetryDelay(2s) : std::nullopt;
    }
    if (failure.kind != ErrorKind::unavailable || !last_answer)
      return std::nullopt;
    auto now = std::chrono::steady_clock::now();
    if (std::exchange(told_after, last_answer) != last_answer) {
      tell("The server has gone; waiting a minute for it to come back.");
      deadline = now + 1min;
    }
    return now > deadline ? std::nullopt : RetryDelay(250ms);
  };

  llvm::Error error = retry(work, delay_after, stop);
  if (has_kind(error, {ErrorKind::unavailable}))
    last_answer.reset();
  else
    note_answer();
  if (!has_kind(error, {ErrorKind::unauthenticated}) || !remote.token.empty())
    return error;
  return fail(ErrorKind::unauthenticated,
              llvm::toString(std::move(error)) +
                  (named_by_checkout ? "; none was sent, since " + distrust_advice()
                                     : "; set DWARFCOV_TOKEN or --token-file"));
}

} // namespace dwarfcov
