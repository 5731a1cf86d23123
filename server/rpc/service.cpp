#include "server/rpc/service.h"

#include "server/rpc/admin_handlers.h"
#include "server/rpc/handlers.h"
#include "server/rpc/worker_handlers.h"
#include "server/store/retention.h"
#include "server/store/tokens.h"
#include "support/files.h"
#include "support/retry.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

namespace dwarfcov {
namespace {

llvm::Expected<std::shared_ptr<grpc::ServerCredentials>> credentials_for(const TlsFiles &tls) {
  if (llvm::Error error = tls.check())
    return error;
  if (!tls)
    return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  auto &pair = options.pem_key_cert_pairs.emplace_back();
  if (llvm::Error error = read_file(tls.certificate).moveInto(pair.cert_chain))
    return error;
  if (llvm::Error error = read_file(tls.key).moveInto(pair.private_key))
    return error;
  return grpc::SslServerCredentials(options);
}

std::string stream_name(Database &database) {
  Transaction tx = database.read();
  Rows row = tx.query("SELECT 'dwarfcov-' || id FROM server");
  row.next();
  return row.text(0);
}

void expire_hourly(Verdicts &verdicts, const v1::ExpireRequest &retention, Log log,
                   const std::stop_token &stop) {
  do {
    v1::ExpireResponse done;
    if (llvm::Error error = guard_store(
            [&] { return verdicts.judge_and_expire(retention, {}, stop).moveInto(done); }))
      log.warn("expiry_failed", "cannot expire old runs: " + llvm::toString(std::move(error)));
    else if (done.runs_losing_sources() + done.runs_losing_detail() + done.freed_bytes() != 0)
      log.info("expired", "Expired " + llvm::Twine(done.freed_bytes()) + " bytes of old runs",
               {{"bytes", static_cast<int64_t>(done.freed_bytes())}});
  } while (pause_for(std::chrono::hours(1), stop));
}

} // namespace

struct Service::Components {
  Components(std::unique_ptr<Database> opened, std::unique_ptr<Broker> broker,
             const ServiceSettings &settings, bool listens)
      : database(std::move(opened)), toolchains(settings.toolchains, !listens),
        metrics(/*enabled=*/listens),
        scheduler(*database, toolchains, settings.compile, settings.workers, settings.log, metrics),
        dispatcher(broker
                       ? std::make_unique<Dispatcher>(std::move(broker), stream_name(*database),
                                                      std::chrono::seconds(settings.lease_seconds),
                                                      scheduler, settings.log, metrics)
                       : nullptr),
        guard(*database, listens, listens ? settings.limits.calls_per_second : 0, settings.log,
              metrics),
        verdicts(*database, report_queries),
        handlers(guard, *database, toolchains, scheduler, report_queries, verdicts, settings),
        admin(guard, *database, scheduler, verdicts, dispatcher != nullptr, settings.log, metrics),
        workers(guard, *database, toolchains, scheduler, dispatcher.get(), settings.log) {}

  llvm::Error serve(const ServiceSettings &settings);

  std::unique_ptr<Database> database;
  Toolchains toolchains;
  ServerMetrics metrics;
  Scheduler scheduler;
  std::unique_ptr<Dispatcher> dispatcher;
  CallGuard guard;
  ReportQueries report_queries;
  Verdicts verdicts;
  Handlers handlers;
  AdminHandlers admin;
  WorkerHandlers workers;
  std::unique_ptr<grpc::Server> server;
  int port = 0;
  std::jthread retention;
  std::jthread judge;
};

llvm::Error Service::Components::serve(const ServiceSettings &settings) {
  bool listens = !settings.listen.empty();
  if (listens) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  }
  grpc::ServerBuilder builder;
  builder.RegisterService(&handlers).RegisterService(&admin);
  // A local command that only reads has no jobs.
  if (listens || settings.workers != 0)
    scheduler.start_threads();
  if (listens) {
    builder.RegisterService(&workers);
    auto credentials = credentials_for(settings.tls);
    if (!credentials)
      return credentials.takeError();
    builder.AddListeningPort(settings.listen, *credentials, &port);
    // With the default of 2, a busy server starts and ends a thread for most calls.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 32);
    // With port reuse, a second server could take the same port and get some of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // Clients ping while they watch a long run, to notice a server that has vanished.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
    // Load the jobs before any call arrives, or a worker would be told that its job has ended.
    if (llvm::Error error = guard_store([&] {
          scheduler.schedule_stored_runs();
          return llvm::Error::success();
        }))
      return within(settings.database, std::move(error));
  }
  server = builder.BuildAndStart();
  if (!server)
    return llvm::createStringError("cannot listen on " + settings.listen +
                                   "; the port is in use, or the address is not this machine's");
  if (listens) {
    server->GetHealthCheckService()->SetServingStatus(v1::Dwarfcov::service_full_name(), true);
    judge = std::jthread([this](const std::stop_token &stop) { verdicts.follow_runs(stop); });
  }
  return llvm::Error::success();
}

Service::Service() = default;

Service::~Service() {
  if (!components || !components->server)
    return;
  components->handlers.end_watches();
  components->server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(5));
}

llvm::Expected<std::unique_ptr<Service>> Service::start(const ServiceSettings &settings,
                                                        AccessCheck check) {
  if (llvm::Error error = check_retention(settings.retention))
    return error;
  llvm::Expected<std::unique_ptr<Database>> database =
      Database::open(settings.database, settings.create_database);
  if (!database)
    return database.takeError();
  if (check)
    if (llvm::Error error = guard_store([&] {
          Transaction tx = (*database)->read();
          return check(has_tokens(tx));
        }))
      return error;
  std::unique_ptr<Broker> broker;
  if (!settings.broker.url.empty())
    if (llvm::Error error = Broker::connect(settings.broker, /*may_be_down=*/true).moveInto(broker))
      return llvm::createStringError(llvm::toString(std::move(error)));

  std::unique_ptr<Service> service(new Service);
  service->components = std::make_unique<Components>(std::move(*database), std::move(broker),
                                                     settings, !settings.listen.empty());
  Components &components = *service->components;
  for (const auto &[name, program] : settings.toolchains)
    if (llvm::Error error = components.toolchains.find(name).takeError())
      return reclassify(std::move(error), ErrorKind::not_ready, ErrorKind::bad_input);
  if (llvm::Error error = components.serve(settings))
    return error;
  if (settings.retention.has_keep_sources_days() || settings.retention.has_keep_detail_days())
    components.retention = std::jthread(std::bind_front(
        expire_hourly, std::ref(components.verdicts), settings.retention, settings.log));
  return service;
}

void Service::drain(std::chrono::seconds grace) {
  components->guard.stopping = true;
  components->server->GetHealthCheckService()->SetServingStatus(false);
  components->scheduler.drain(grace);
}

int Service::port() const { return components->port; }

std::shared_ptr<grpc::Channel> Service::local_channel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return components->server->InProcessChannel(arguments);
}

llvm::Error Service::check_can_compile() {
  llvm::Expected<std::shared_ptr<const Toolchain>> toolchain = components->toolchains.find("");
  return toolchain ? components->handlers.can_compile(**toolchain) : toolchain.takeError();
}

} // namespace dwarfcov
