// The gRPC service, on a port or inside a client's own process.
#pragma once

#include "dwarfcov/v1/admin.pb.h"
#include "server/broker/broker.h"
#include "server/compile/compile_unit.h"
#include "server/observe/log.h"
#include "server/rpc/tls.h"
#include "support/limits.h"

#include <map>
#include <memory>

namespace grpc {
class Channel;
}

namespace dwarfcov {

/// The limits that options of `serve` can change.
struct ServerLimits {
  uint64_t calls_per_second = 2'000;
  uint64_t queued_jobs = 500'000;
  uint64_t upload_mib = 8'192;
};

struct ServiceSettings {
  std::string database;
  bool create_database = true;
  /// The HOST:PORT to listen on. Without one, the service serves only its own process: it runs any
  /// compiler on the path, asks for no token, and leaves other processes' jobs to them.
  std::string listen;
  TlsFiles tls;
  std::map<std::string, ToolchainSource> toolchains;
  size_t workers = 1;
  CompileSettings compile;
  /// If the broker's URL is empty, the server takes no remote workers.
  BrokerSettings broker;
  uint64_t lease_seconds = 30;
  ServerLimits limits;
  /// This expiry is applied every hour.
  v1::ExpireRequest retention;
  Log log;
};

class Service {
public:
  /// `check` is told whether the database has tokens, before anything listens.
  using AccessCheck = llvm::function_ref<llvm::Error(bool has_tokens)>;
  static llvm::Expected<std::unique_ptr<Service>> start(const ServiceSettings &settings,
                                                        AccessCheck check = nullptr);
  /// Ends calls in progress and stops the compilers. Their jobs resume at the next start.
  ~Service();

  /// Reports that it is not ready, refuses submissions, and lets its own compiles finish.
  void drain(std::chrono::seconds grace);

  int port() const;
  std::shared_ptr<grpc::Channel> local_channel();
  /// Fails if submissions with the default toolchain would be refused.
  llvm::Error check_can_compile();

private:
  struct Components;
  Service();
  std::unique_ptr<Components> components;
};

} // namespace dwarfcov
