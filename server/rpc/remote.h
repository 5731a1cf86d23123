// The way to a service, for clients and workers: a channel, and the token to show on it.
#pragma once

#include "llvm/Support/Error.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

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

struct Remote {
  static llvm::Expected<Remote> open(const RemoteSettings &settings);

  /// For one call, without a deadline unless one is given.
  std::unique_ptr<grpc::ClientContext> context(std::chrono::seconds patience = {}) const;

  std::shared_ptr<grpc::Channel> channel;
  std::string token;
};

/// The message of a call that reached no server, with the likely cause where gRPC hides it.
std::string explain_absence(const grpc::Status &status);

/// Whether the server refused for its own lack of room, and not for the request's size.
bool is_busy(const grpc::Status &status);

} // namespace dwarfcov
