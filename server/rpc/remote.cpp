#include "server/rpc/remote.h"

#include "server/rpc/tls.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

namespace dwarfcov {
namespace {

llvm::Expected<std::string> read_token(const std::string &file) {
  std::string text = llvm::sys::Process::GetEnv("DWARFCOV_TOKEN").value_or("");
  if (file.starts_with("dwc_"))
    return llvm::createStringError("--token-file takes a file; put the token in DWARFCOV_TOKEN");
  if (!file.empty())
    if (llvm::Error error = read_file(file).moveInto(text))
      return error;
  llvm::StringRef token = without_byte_order_mark(text).trim();
  // Whatever else it is, it may be a secret, so it is neither sent nor shown.
  if ((!token.empty() || !file.empty()) && !llvm::Regex("^dwc_[0-9a-f]{64}$").match(token))
    return llvm::createStringError((file.empty() ? "DWARFCOV_TOKEN" : file) +
                                   " does not hold a token alone: dwc_ and 64 digits, in UTF-8");
  return token.str();
}

llvm::Expected<std::shared_ptr<grpc::ChannelCredentials>>
credentials_for(const RemoteSettings &settings, bool has_token) {
  if (!settings.uses_tls()) {
    if (has_token && !settings.allow_plaintext && !is_loopback(settings.host()))
      return llvm::createStringError(
          "the token would travel to " + settings.server +
          " unencrypted; pass --tls, or --allow-plaintext to accept that");
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions options;
  if (!settings.ca_file.empty()) {
    if (llvm::Error error = read_file(settings.ca_file).moveInto(options.pem_root_certs))
      return error;
    if (options.pem_root_certs.find("-----BEGIN CERTIFICATE-----") == std::string::npos)
      return llvm::createStringError(settings.ca_file + " holds no PEM certificate");
  }
  return grpc::SslCredentials(options);
}

/// The message of a call that reached no server, with the likely cause where gRPC hides it.
std::string explain_unreachable(const grpc::Status &status) {
  std::string message = status.error_message();
  llvm::StringRef text = message;
  bool never_connected = text.starts_with("failed to connect");
  return message +
         (text.contains("Ssl handshake")
              ? "; it needs a certificate for this name, from an authority that --tls-ca or the "
                "system trusts"
          : never_connected && !text.contains("refused") ? "; if it has a certificate, pass --tls"
                                                         : "");
}

ErrorKind kind_of(const grpc::Status &status, const grpc::ClientContext &context) {
  // A server that is shutting down cancels the calls that are left.
  if (status.error_code() == grpc::CANCELLED)
    return ErrorKind::unavailable;
  if (status.error_code() == grpc::UNIMPLEMENTED)
    return ErrorKind::not_ready;
  const auto &trailers = context.GetServerTrailingMetadata();
  const ErrorMapping *row = std::end(error_mappings);
  if (auto named = trailers.find(error_kind_trailer); named != trailers.end())
    row = std::ranges::find(error_mappings,
                            std::string_view(named->second.data(), named->second.size()),
                            &ErrorMapping::name);
  if (row == std::end(error_mappings))
    row = std::ranges::find(error_mappings, status.error_code(), &ErrorMapping::grpc_code);
  return row == std::end(error_mappings) ? ErrorKind::run_failed
                                         : static_cast<ErrorKind>(row - error_mappings);
}

} // namespace

llvm::Expected<Remote> Remote::open(const RemoteSettings &settings) {
  if (!llvm::Regex("^[^/ ]+:[0-9]+$").match(settings.server))
    return llvm::createStringError("--server takes HOST:PORT, not '" + settings.server + "'");
  Remote remote{.address = settings.server};
  if (!settings.named_by_checkout)
    if (llvm::Error error = read_token(settings.token_file).moveInto(remote.token))
      return error;
  auto credentials = credentials_for(settings, !remote.token.empty());
  if (!credentials)
    return credentials.takeError();
  grpc::ChannelArguments arguments;
  // A proxy could read a token that travels without TLS, and its loopback is not ours.
  if (is_loopback(settings.host()) || (!settings.uses_tls() && !remote.token.empty()))
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 250);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2'000);
  remote.channel = grpc::CreateCustomChannel(settings.server, *credentials, arguments);
  return remote;
}

llvm::Error Remote::call(Call make_call, const std::stop_token &stop,
                         std::chrono::seconds timeout) const {
  grpc::ClientContext context;
  if (!token.empty())
    context.AddMetadata("authorization", "Bearer " + token);
  if (timeout.count() != 0)
    context.set_deadline(std::chrono::system_clock::now() + timeout);
  std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
  grpc::Status status = make_call(context);
  if (status.ok())
    return llvm::Error::success();
  bool is_unreachable =
      !address.empty() &&
      llvm::is_contained({grpc::UNAVAILABLE, grpc::DEADLINE_EXCEEDED, grpc::UNIMPLEMENTED},
                         status.error_code());
  return fail(kind_of(status, context), is_unreachable
                                            ? "cannot reach a dwarfcov server at " + address +
                                                  ": " + explain_unreachable(status)
                                            : status.error_message());
}

} // namespace dwarfcov
