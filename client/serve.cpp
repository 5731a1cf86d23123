#include "client/commands.h"
#include "client/compile_options.h"
#include "client/interrupts.h"
#include "client/output.h"
#include "client/user_directories.h"
#include "server/http/web_server.h"

#include <condition_variable>

namespace dwarfcov {
namespace {

struct ServeOptions {
  ServiceSettings service = {.listen = "127.0.0.1:50051"};
  std::string http;
  std::vector<std::string> toolchains;
  bool allow_unauthenticated = false;
};

struct Address {
  llvm::StringRef host;
  uint16_t port = 0;
};

/// `exposure` is what a stranger could do there.
llvm::Expected<Address> parse_address(const ServeOptions &options, llvm::StringRef option,
                                      llvm::StringRef text, llvm::StringRef exposure) {
  auto [host, port] = text.rsplit(':');
  Address address{.host = host};
  if (host.empty() || port.getAsInteger(10, address.port))
    return llvm::createStringError(option + " takes HOST:PORT, not '" + text + "'");
  if (!options.allow_unauthenticated && !is_loopback(host))
    return llvm::createStringError("on " + host + ", anyone who reaches the port could " +
                                   exposure + "; pass --allow-unauthenticated to accept that");
  return address;
}

llvm::Expected<ExitCode> serve(ServeOptions &options) {
  Interrupts interrupts;
  ServiceSettings &settings = options.service;
  if (llvm::Error error = check_compile_options(settings))
    return error;
  Address grpc, http;
  if (llvm::Error error =
          parse_address(options, "--listen", settings.listen, "submit and read everything")
              .moveInto(grpc))
    return error;
  if (!options.http.empty())
    if (llvm::Error error =
            parse_address(options, "--http", options.http, "read everything, sources included")
                .moveInto(http))
      return error;
  if (settings.database.empty())
    settings.database = default_database();
  for (llvm::StringRef entry : options.toolchains) {
    auto [name, program] = entry.split('=');
    settings.toolchains[name.str()] = program.empty() ? name : program;
  }

  llvm::Expected<std::unique_ptr<Service>> service = Service::start(settings);
  if (!service)
    return service.takeError();
  if (llvm::Error error = (*service)->check_can_compile())
    tell("warning: sources will be refused: " + llvm::toString(std::move(error)));
  std::unique_ptr<WebServer> web;
  if (!options.http.empty()) {
    if (llvm::Error error =
            WebServer::start(http.host, http.port, (*service)->local_channel(), (*service)->port())
                .moveInto(web))
      return error;
    tell("The dashboard is at http://" + http.host + ":" + llvm::Twine(web->port()) + "/");
  }
  tell("Serving " + settings.database + " on " + grpc.host + ":" + llvm::Twine((*service)->port()));

  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, interrupts.token(), [] { return false; });
  tell("Stopping; unfinished runs resume at the next start.");
  return ExitCode::fine;
}

} // namespace

void add_serve(Command program) {
  auto options = std::make_shared<ServeOptions>();
  Command command = program.subcommand("serve", "Run the gRPC server and the dashboard");
  command.option("--listen", options->service.listen, "HOST:PORT; port 0 picks a free one");
  command.option("--http", options->http, "Also serve the dashboard, on this HOST:PORT");
  command.option("--db", options->service.database,
                 "The database (default: ~/.local/share/dwarfcov/dwarfcov.db)");
  command.option("--toolchain", options->toolchains,
                 "Offer a compiler besides clang-22: gcc, or NAME=PROGRAM; repeat for more");
  add_compile_options(command, options->service);
  command.flag("--allow-unauthenticated", options->allow_unauthenticated,
               "Listen beyond loopback, open to anyone");
  command.on_run([options] { return serve(*options); });
}

} // namespace dwarfcov
