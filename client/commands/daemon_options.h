// The options that `serve`, `worker`, `doctor` and `expire` share.
#pragma once

#include "client/cli/command.h"
#include "dwarfcov/v1/admin.pb.h"
#include "server/broker/broker.h"
#include "server/observe/log.h"
#include "toolchain/toolchain.h"

#include <map>

namespace dwarfcov {

void add_broker_options(Command &command, BrokerSettings &settings, const std::string &help);

struct ToolchainOptions {
  std::vector<std::string> entries;

  void add_to(Command &command);
  /// Returns each toolchain's program by the toolchain's name.
  std::map<std::string, ToolchainSource> programs() const;
};

struct LogOptions {
  std::string format = "text";
  std::string level = "info";

  void add_to(Command &command);
  /// Opens the log, and sends gRPC's own messages there too.
  Log open() const;
};

struct RetentionOptions {
  std::optional<double> sources_days;
  std::optional<double> detail_days;
  std::vector<std::string> branches;

  void add_to(Command &command);
  v1::ExpireRequest request() const;
};

} // namespace dwarfcov
