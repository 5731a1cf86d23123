// A client's or worker's connection to a service: a gRPC channel, and the token to send on it.
#pragma once

#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <stop_token>

namespace dwarfcov {

struct RemoteSettings {
  /// The server's address, as HOST:PORT.
  std::string server;
  bool tls = false;
  /// Giving a file of trusted certificates turns TLS on.
  std::string ca_file;
  /// If no file is given, the token is read from DWARFCOV_TOKEN.
  std::string token_file;
  bool allow_plaintext = false;
  /// Whether only a checkout's settings name the server. Such a server is sent no token.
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
  /// The server's HOST:PORT. It is empty for a service in this process.
  std::string address;
};

} // namespace dwarfcov
