#include "client/commands/daemon_options.h"

#include "llvm/ADT/StringExtras.h"

#include <grpc/support/log.h>

namespace dwarfcov {

void add_broker_options(Command &command, BrokerSettings &settings, const std::string &help) {
  command.option("--nats", settings.url, help + ": nats://HOST:PORT, or tls://");
  command.option("--nats-ca", settings.ca_file,
                 "Reach the broker with TLS, trusting this PEM file");
  command.option("--nats-cert", settings.certificate_file, "Show the broker this PEM certificate");
  command.option("--nats-key", settings.key_file, "The key of that certificate");
  command.option("--nats-creds", settings.credentials_file,
                 "Log in to the broker with this .creds file");
}

void ToolchainOptions::add_to(Command &command) {
  command.option("--toolchain", entries,
                 "A compiler besides the default: gcc, or NAME=PROGRAM; repeat it, or use commas");
}

std::map<std::string, ToolchainSource> ToolchainOptions::programs() const {
  std::map<std::string, ToolchainSource> programs;
  for (llvm::StringRef list : entries)
    for (llvm::StringRef entry : llvm::split(list, ',')) {
      auto [name, program] = entry.trim().split('=');
      programs[name.str()].program = program.empty() ? name : program;
    }
  return programs;
}

void LogOptions::add_to(Command &command) {
  command.choice("--log-format", format, {"text", "json"}, "How to log");
  command.choice("--log-level", level, {std::begin(log_level_names), std::end(log_level_names)},
                 "The least to log; debug has every call and job");
}

Log LogOptions::open() const {
  // gRPC's hook takes no closure.
  static Log log;
  log = {.least = static_cast<Log::Level>(std::ranges::find(log_level_names, level) -
                                          std::begin(log_level_names)),
         .as_json = format == "json"};
  gpr_set_log_function([](gpr_log_func_args *entry) { log.warn("grpc", entry->message); });
  return log;
}

void RetentionOptions::add_to(Command &command) {
  command.option("--keep-sources", sources_days, "Days after which runs lose their source text");
  command.option("--keep-detail", detail_days,
                 "Days after which runs lose all but their totals; trends stay");
  command.option("--keep-branch", branches,
                 "Spare the next base on these branches too, besides main; a glob");
}

v1::ExpireRequest RetentionOptions::request() const {
  v1::ExpireRequest request;
  request.mutable_keep_branches()->Add(branches.begin(), branches.end());
  if (sources_days)
    request.set_keep_sources_days(*sources_days);
  if (detail_days)
    request.set_keep_detail_days(*detail_days);
  return request;
}

} // namespace dwarfcov
