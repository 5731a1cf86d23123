// The gRPC service, on a port or inside a client's own process.
#pragma once

#include "server/compile/compile_unit.h"

#include <map>
#include <memory>

namespace grpc {
class Channel;
}

namespace dwarfcov {

struct ServiceSettings {
  std::string database;
  bool create_database = true;
  /// HOST:PORT. Without it, the service is its own process's alone: it runs any compiler on the
  /// path, and leaves other processes' jobs to them.
  std::string listen;
  /// Programs by name.
  std::map<std::string, std::string> toolchains;
  size_t workers = 1;
  CompileSettings compile;
};

class Service {
public:
  static llvm::Expected<std::unique_ptr<Service>> start(const ServiceSettings &settings);
  /// Ends calls in progress and stops the compilers. Their jobs resume at the next start.
  ~Service();

  int port() const;
  std::shared_ptr<grpc::Channel> local_channel();
  /// Fails if submissions with the default toolchain would be refused.
  llvm::Error check_can_compile();

private:
  struct Parts;
  Service();
  std::unique_ptr<Parts> parts;
};

} // namespace dwarfcov
