#include "server/worker/worker.h"
#include "client/cli/compile_options.h"
#include "client/cli/interrupts.h"
#include "client/commands/commands.h"
#include "client/commands/daemon_options.h"
#include "client/connection/connection.h"
#include "support/files.h"

namespace dwarfcov {
namespace {

struct WorkerOptions {
  WorkerSettings settings;
  RemoteSettings remote;
  ToolchainOptions toolchains;
  LogOptions log;
};

llvm::Expected<ExitCode> run_until_stopped(WorkerOptions &options) {
  Interrupts interrupts;
  WorkerSettings &settings = options.settings;
  if (options.remote.server.empty() || settings.broker.url.empty())
    return llvm::createStringError("a worker needs --server and --nats");
  if (llvm::Error error = check_compile_options(settings.slots, settings.compile.limits))
    return error;
  if (llvm::Error error = check_range("--cache", settings.cache_mib, 0, 1 << 20))
    return error;
  if (llvm::Error error = check_range("--grace", settings.grace_seconds, 0, 86'400))
    return error;
  settings.toolchains = options.toolchains.programs();
  settings.log = options.log.open();
  llvm::Expected<Remote> remote = open_remote(options.remote);
  if (!remote)
    return remote.takeError();
  ScratchDirectory::remove_abandoned();
  if (llvm::Error error = run_worker(settings, *remote, interrupts.token()))
    return error;
  return ExitCode::fine;
}

} // namespace

void add_worker(Command program) {
  auto options = std::make_shared<WorkerOptions>();
  WorkerSettings &settings = options->settings;
  Command command = program.subcommand("worker", "Compile for a server that runs with --nats");
  add_remote_options(command, options->remote);
  add_broker_options(command, settings.broker, "The server's broker");
  options->toolchains.add_to(command);
  add_compile_options(command, settings.slots, settings.compile.limits);
  command.option("--cache", settings.cache_mib, "MiB of memory for files fetched from the server");
  command.option("--grace", settings.grace_seconds,
                 "Seconds that jobs may go on after SIGTERM, before they are given back");
  options->log.add_to(command);
  command.on_run([options] { return run_until_stopped(*options); });
}

} // namespace dwarfcov
