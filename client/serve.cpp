#include "client/commands.h"
#include "client/compile_options.h"
#include "client/interrupts.h"
#include "client/output.h"
#include "client/user_directories.h"

#include "llvm/Support/Regex.h"

#include <condition_variable>

namespace dwarfcov {
namespace {

struct ServeOptions {
  ServiceSettings service = {.listen = "127.0.0.1:50051"};
  std::vector<std::string> toolchains;
  bool allow_unauthenticated = false;
};

llvm::Error check_address(const ServeOptions &options) {
  auto [host, port] = llvm::StringRef(options.service.listen).rsplit(':');
  if (uint16_t number = 0; host.empty() || port.getAsInteger(10, number))
    return llvm::createStringError("--listen takes HOST:PORT, not '" + options.service.listen +
                                   "'");
  if (!options.allow_unauthenticated &&
      !llvm::Regex("^(localhost|127(\\.[0-9]+){3}|\\[::1\\])$").match(host))
    return llvm::createStringError("on " + host +
                                   ", anyone who reaches the port could submit and "
                                   "read everything; pass --allow-unauthenticated to accept that");
  return llvm::Error::success();
}

llvm::Expected<ExitCode> serve(ServeOptions &options) {
  Interrupts interrupts;
  ServiceSettings &settings = options.service;
  if (llvm::Error error = check_compile_options(settings))
    return error;
  if (llvm::Error error = check_address(options))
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
  tell("Serving " + settings.database + " on " +
       llvm::StringRef(settings.listen).rsplit(':').first + ":" + llvm::Twine((*service)->port()));

  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, interrupts.token(), [] { return false; });
  tell("Stopping; unfinished runs resume at the next start.");
  return ExitCode::fine;
}

} // namespace

void add_serve(Command program) {
  auto options = std::make_shared<ServeOptions>();
  Command command = program.subcommand("serve", "Run the gRPC server");
  command.option("--listen", options->service.listen, "HOST:PORT; port 0 picks a free one");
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
