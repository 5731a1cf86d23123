// The way to a service, for clients and workers: a channel, and the token to show on it.
#pragma once

#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <stop_token>

namespace dwarfcov {

struct RemoteSettings {
  /// HOST:PORT
  std::string server;
  bool tls = false;
  /// Implies TLS.
  std::string ca_file;
  /// Without one, the token is DWARFCOV_TOKEN.
  std::string token_file;
  bool allow_plaintext = false;
  /// Only a checkout's settings name the server, so it gets no token.
  bool named_by_checkout = false;

  llvm::StringRef host() const { return llvm::StringRef(server).rsplit(':').first; }
  bool uses_tls() const { return tls || !ca_file.empty(); }
};

/// The trailer in which a failed call carries its ErrorKind.
constexpr char error_kind_trailer[] = "dwarfcov-error";

struct Remote {
  using Call = llvm::function_ref<grpc::Status(grpc::ClientContext &)>;

  static llvm::Expected<Remote> open(const RemoteSettings &settings);

  /// Makes one call, which `stop` cancels, and gives the error that the service gave. A timeout of
  /// zero means none.
  llvm::Error call(Call make_call, const std::stop_token &stop = {},
                   std::chrono::seconds timeout = {}) const;

  std::shared_ptr<grpc::Channel> channel;
  std::string token;
  /// HOST:PORT. Empty for a service in this process.
  std::string address;
};

} // namespace dwarfcov
