#include "client/cli/compile_options.h"
#include "client/cli/interrupts.h"
#include "client/cli/settings.h"
#include "client/commands/commands.h"
#include "client/commands/daemon_options.h"
#include "server/http/web_server.h"
#include "server/rpc/service.h"
#include "support/files.h"
#include "support/retry.h"
#include "support/user_directories.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <thread>

namespace dwarfcov {
namespace {

struct ServeOptions {
  ServiceSettings service = {.listen = "127.0.0.1:50051"};
  std::string http;
  ToolchainOptions toolchains;
  LogOptions log;
  RetentionOptions retention;
  uint64_t grace_seconds = 20;
  bool allow_unauthenticated = false;
  bool allow_plaintext = false;
  bool checkout_names_database = false;
};

struct Address {
  llvm::StringRef host;
  uint16_t port = 0;
};

llvm::Expected<Address> parse_address(llvm::StringRef option, llvm::StringRef text) {
  auto [host, port] = text.rsplit(':');
  Address address{.host = host};
  if (host.empty() || port.getAsInteger(10, address.port))
    return llvm::createStringError(option + " takes HOST:PORT, not '" + text + "'");
  return address;
}

/// Refuses to listen on `host` unprotected. `exposure` says what a stranger could do there.
llvm::Error check_exposure(const ServeOptions &options, bool has_tokens, llvm::StringRef host,
                           llvm::StringRef exposure) {
  bool is_local = host.empty() || is_loopback(host);
  if (options.checkout_names_database && (has_tokens || !is_local))
    return llvm::createStringError("the database decides who gets in, and only the checkout's "
                                   "dwarfcov.toml names it; name it " +
                                   trusted_places("db"));
  if (is_local)
    return llvm::Error::success();
  if (!has_tokens && !options.allow_unauthenticated)
    return llvm::createStringError("on " + host + ", anyone who reaches the port could " +
                                   exposure +
                                   "; make a token with 'dwarfcov token create', or pass "
                                   "--allow-unauthenticated to accept that");
  if (has_tokens && !options.service.tls && !options.allow_plaintext)
    return llvm::createStringError("on " + host +
                                   ", tokens would travel unencrypted; pass --tls-cert and "
                                   "--tls-key, or --allow-plaintext if something else encrypts");
  return llvm::Error::success();
}

/// Locks the database until the process ends, since a second server would hand out the same jobs.
llvm::Error lock_database(const std::string &database) {
  std::string path = std::filesystem::weakly_canonical(database).string() + "-lock";
  int lock = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
    return llvm::Error::success();
  return errno == EWOULDBLOCK ? llvm::createStringError("another server is using " + database)
                              : llvm::createFileError(path, llvm::errnoAsErrorCode());
}

void allow_many_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

llvm::Error check_numbers(const ServeOptions &options) {
  const ServiceSettings &settings = options.service;
  if (settings.workers == 0 && settings.broker.url.empty())
    return llvm::createStringError("with --workers 0 and no --nats, nothing would compile");
  if (llvm::Error error = check_compile_options(settings.workers, settings.compile.limits, 0))
    return error;
  if (llvm::Error error = check_range("--lease", settings.lease_seconds, 1, 600))
    return error;
  if (llvm::Error error = check_range("--upload-limit", settings.limits.upload_mib, 1, 1 << 24))
    return error;
  return check_range("--grace", options.grace_seconds, 0, 86'400);
}

llvm::Expected<ExitCode> serve(ServeOptions &options) {
  Interrupts interrupts;
  ServiceSettings &settings = options.service;
  if (llvm::Error error = check_numbers(options))
    return error;
  Address grpc, http;
  if (llvm::Error error = parse_address("--listen", settings.listen).moveInto(grpc))
    return error;
  if (!options.http.empty())
    if (llvm::Error error = parse_address("--http", options.http).moveInto(http))
      return error;
  settings.database = database_or_default(settings.database);
  settings.toolchains = options.toolchains.programs();
  settings.retention = options.retention.request();
  const Log &log = settings.log = options.log.open();

  allow_many_connections();
  // By default each core gets eight heaps, and each of those keeps what its largest query needed.
  mallopt(M_ARENA_MAX, std::thread::hardware_concurrency());
  auto service = Service::start(settings, [&](bool has_tokens) {
    if (llvm::Error error = lock_database(settings.database))
      return error;
    llvm::Error error =
        check_exposure(options, has_tokens, grpc.host, "submit and read everything");
    return error ? std::move(error)
                 : check_exposure(options, has_tokens, http.host,
                                  "read everything, sources included");
  });
  if (!service)
    return service.takeError();
  ScratchDirectory::remove_abandoned();
  if (llvm::Error error = (*service)->check_can_compile())
    log.warn("cannot_compile", "sources will be refused: " + llvm::toString(std::move(error)));
  std::unique_ptr<WebServer> web;
  if (!options.http.empty()) {
    if (llvm::Error error = WebServer::start(http.host, http.port, settings.tls,
                                             (*service)->local_channel(), (*service)->port())
                                .moveInto(web))
      return error;
    log.info("dashboard",
             "The dashboard is at http" + llvm::Twine(settings.tls ? "s" : "") + "://" + http.host +
                 ":" + llvm::Twine(web->port()) + "/",
             {{"port", web->port()}});
  }
  log.info("started",
           "Serving " + settings.database + " on " + grpc.host + ":" +
               llvm::Twine((*service)->port()),
           {{"port", (*service)->port()}});

  while (pause_for(std::chrono::hours(24), interrupts.token())) {
  }
  log.info("stopping", "Stopping; unfinished runs resume at the next start.");
  (*service)->drain(std::chrono::seconds(options.grace_seconds));
  return ExitCode::fine;
}

} // namespace

void add_serve(Command program) {
  auto options = std::make_shared<ServeOptions>();
  ServiceSettings &service = options->service;
  Command command = program.subcommand("serve", "Run the gRPC server and the dashboard");
  command.option("--listen", service.listen, "HOST:PORT; port 0 picks a free one");
  command.option("--http", options->http,
                 "Also serve the dashboard, /metrics and /readyz, on this HOST:PORT");
  command.option("--db", service.database,
                 "The database (default: ~/.local/share/dwarfcov/dwarfcov.db)");
  command.note_if_from_checkout("--db", options->checkout_names_database);
  options->toolchains.add_to(command);
  add_compile_options(command, service.workers, service.compile.limits);
  add_broker_options(command, service.broker, "Hand jobs to workers through this broker");
  command.option("--lease", service.lease_seconds, "Seconds until a silent worker loses its jobs");
  command.option("--tls-cert", service.tls.certificate,
                 "The PEM certificate chain, for both ports");
  command.option("--tls-key", service.tls.key, "Its PEM key");
  command.flag("--allow-unauthenticated", options->allow_unauthenticated,
               "Listen beyond loopback without tokens, open to anyone");
  command.flag("--allow-plaintext", options->allow_plaintext,
               "Take tokens from beyond loopback without TLS");
  command.option("--rate-limit", service.limits.calls_per_second,
                 "Calls a second for each token or address; 0 for no limit");
  command.option("--queue-limit", service.limits.queued_jobs, "Units that may wait to be compiled");
  command.option("--upload-limit", service.limits.upload_mib, "MiB in one upload");
  options->retention.add_to(command);
  command.option("--grace", options->grace_seconds,
                 "Seconds that compiles may go on after SIGTERM");
  options->log.add_to(command);
  command.on_run([options] { return serve(*options); });
}

} // namespace dwarfcov
