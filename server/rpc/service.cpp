#include "server/rpc/service.h"

#include "server/rpc/handlers.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

namespace dwarfcov {

struct Service::Parts {
  Parts(std::unique_ptr<Database> opened, const ServiceSettings &settings)
      : database(std::move(opened)), toolchains(settings.toolchains, settings.listen.empty()),
        scheduler(*database, toolchains, settings.compile, settings.workers),
        handlers(*database, toolchains, scheduler, settings.compile.sandboxed) {}

  std::unique_ptr<Database> database;
  Toolchains toolchains;
  Scheduler scheduler;
  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
  int port = 0;
};

Service::Service() = default;

Service::~Service() {
  if (!parts->server)
    return;
  parts->handlers.end_watches();
  parts->server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(5));
}

llvm::Expected<std::unique_ptr<Service>> Service::start(const ServiceSettings &settings) {
  llvm::Expected<std::unique_ptr<Database>> database =
      Database::open(settings.database, settings.create_database);
  if (!database)
    return database.takeError();
  std::unique_ptr<Service> service(new Service);
  service->parts = std::make_unique<Parts>(std::move(*database), settings);
  Parts &parts = *service->parts;
  for (const auto &[name, program] : settings.toolchains)
    if (llvm::Error error = parts.toolchains.find(name).takeError())
      return error;

  bool listens = !settings.listen.empty();
  if (listens) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  }
  grpc::ServerBuilder builder;
  builder.RegisterService(&parts.handlers);
  if (listens) {
    builder.AddListeningPort(settings.listen, grpc::InsecureServerCredentials(), &parts.port);
    // Or a second server could take the same port, and get some of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // Clients ping while they watch a long run, to notice a server that has vanished.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  }
  parts.server = builder.BuildAndStart();
  if (!parts.server)
    return llvm::createStringError("cannot listen on " + settings.listen +
                                   "; the port is in use, or the address is not this machine's");
  if (!listens)
    return service;

  parts.server->GetHealthCheckService()->SetServingStatus(v1::Dwarfcov::service_full_name(), true);
  if (llvm::Error error = guard_store([&] {
        parts.scheduler.adopt_all();
        return llvm::Error::success();
      }))
    return within(settings.database, std::move(error));
  return service;
}

int Service::port() const { return parts->port; }

std::shared_ptr<grpc::Channel> Service::local_channel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return parts->server->InProcessChannel(arguments);
}

llvm::Error Service::check_can_compile() {
  llvm::Expected<std::shared_ptr<const Toolchain>> toolchain = parts->toolchains.find("");
  return toolchain ? parts->handlers.can_compile(**toolchain) : toolchain.takeError();
}

} // namespace dwarfcov
