#include "server/rpc/remote.h"

#include "server/compile/files.h"
#include "server/failure.h"
#include "server/rpc/tls.h"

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
  llvm::StringRef token = text;
  token.consume_front("\xEF\xBB\xBF");
  token = token.trim();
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

} // namespace

llvm::Expected<Remote> Remote::open(const RemoteSettings &settings) {
  if (!llvm::Regex("^[^/ ]+:[0-9]+$").match(settings.server))
    return llvm::createStringError("--server takes HOST:PORT, not '" + settings.server + "'");
  Remote remote;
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

std::unique_ptr<grpc::ClientContext> Remote::context(std::chrono::seconds patience) const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (!token.empty())
    context->AddMetadata("authorization", "Bearer " + token);
  if (patience.count() != 0)
    context->set_deadline(std::chrono::system_clock::now() + patience);
  return context;
}

std::string explain_absence(const grpc::Status &status) {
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

bool is_busy(const grpc::Status &status) {
  return status.error_code() == grpc::RESOURCE_EXHAUSTED &&
         status.error_message().ends_with(busy_suffix);
}

} // namespace dwarfcov
