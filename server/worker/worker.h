// Compiles a server's jobs. Each slot takes a ticket from the broker, leases the job and fetches
// its files from the server, compiles, sends the result, and acknowledges the ticket once the
// server has committed that. A heartbeat renews the leases with both.
#pragma once

#include "server/broker/broker.h"
#include "server/compile/compile_unit.h"
#include "server/observe/log.h"

namespace dwarfcov {

struct Remote;

struct WorkerSettings {
  BrokerSettings broker;
  /// The compiler's program for each toolchain name.
  std::map<std::string, ToolchainSource> toolchains;
  size_t slots = 1;
  CompileSettings compile;
  uint64_t cache_mib = 256;
  /// How long running jobs may go on once the worker is told to stop.
  uint64_t grace_seconds = 600;
  Log log;
  /// The function that compiles a unit. A benchmark replaces it.
  std::function<decltype(compile_unit)> compile_step = compile_unit;
};

/// Works until `drain`. It waits out a server or broker that is down, and fails if one refuses it.
llvm::Error run_worker(const WorkerSettings &settings, const Remote &remote,
                       const std::stop_token &drain);

} // namespace dwarfcov
