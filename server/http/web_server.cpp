#include "server/http/web_server.h"

#include "server/http/routes.h"

#include <httplib.h>

namespace dwarfcov {
namespace {

/// A page may load nothing from elsewhere, run no inline code and turn no string into markup.
constexpr const char *content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

/// Guards against DNS rebinding, in which a site points its own name at 127.0.0.1 so that its
/// scripts can read this server. The Host header then has that name. Any port is accepted, since
/// an SSH tunnel may change it.
bool is_addressed_to_loopback(const httplib::Request &request) {
  std::string header = llvm::StringRef(request.get_header_value("Host")).lower();
  return is_loopback(header) || is_loopback(llvm::StringRef(header).rsplit(':').first);
}

/// httplib acts on Range and Accept-Encoding after the handler, and has no setting for either. It
/// would serve ranges, which no client needs here, and prefer Brotli at its slowest level.
void disable_ranges_and_brotli(const httplib::Request &received) {
  auto &request = const_cast<httplib::Request &>(received);
  request.ranges.clear();
  bool takes_gzip = request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
  request.headers.erase("Accept-Encoding");
  if (takes_gzip)
    request.headers.emplace("Accept-Encoding", "gzip");
}

} // namespace

struct WebServer::State {
  HttpResponse respond_to(const httplib::Request &request) const {
    if (loopback_only && !is_addressed_to_loopback(request))
      return error_response(403, "this server answers only to localhost and loopback addresses");
    if (request.method != "GET" && request.method != "HEAD")
      return error_response(405, "HTTP is read-only here; submit over gRPC");
    return routes.get(request.path, {.parameters = request.params,
                                     .authorization = request.get_header_value("Authorization"),
                                     .client_address = request.remote_addr});
  }

  Routes routes;
  bool loopback_only;
  int port = 0;
  std::unique_ptr<httplib::Server> server;
  std::thread listener;
};

WebServer::WebServer() = default;

WebServer::~WebServer() {
  if (!state->listener.joinable())
    return;
  state->server->stop();
  state->listener.join();
}

llvm::Expected<std::unique_ptr<WebServer>>
WebServer::start(llvm::StringRef host, int port, const TlsFiles &tls,
                 const std::shared_ptr<grpc::Channel> &service, int grpc_port) {
  std::unique_ptr<WebServer> web(new WebServer);
  web->state.reset(
      new State{.routes = Routes(service, grpc_port), .loopback_only = is_loopback(host)});
  State &state = *web->state;
  state.server =
      tls ? std::make_unique<httplib::SSLServer>(tls.certificate.c_str(), tls.key.c_str())
          : std::make_unique<httplib::Server>();
  httplib::Server &server = *state.server;

  server.set_default_headers({{"Content-Security-Policy", content_security_policy},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Referrer-Policy", "no-referrer"},
                              {"Cache-Control", "no-cache"},
                              {"Allow", "GET, HEAD"}});
  server.set_pre_routing_handler(
      [&state](const httplib::Request &request, httplib::Response &response) {
        disable_ranges_and_brotli(request);
        HttpResponse reply = state.respond_to(request);
        response.status = reply.status;
        if (reply.status == 401)
          response.set_header("WWW-Authenticate", "Bearer");
        response.set_content(reply.body, reply.content_type);
        return httplib::Server::HandlerResponse::Handled;
      });
  // The server reads no request body, so with keep-alive it would take one for a second request.
  server.set_keep_alive_max_count(1);
  // Browsers open connections ahead of need, and each idle one holds a thread.
  server.set_keep_alive_timeout(2);
  server.new_task_queue = [] { return new httplib::ThreadPool(32); };
  server.set_tcp_nodelay(true);
  // The default is SO_REUSEPORT, with which a second server would share the port.
  server.set_socket_options([](int socket) {
    int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });

  std::string address = host.trim("[]").str();
  if (port == 0)
    state.port = server.bind_to_any_port(address);
  else if (server.bind_to_port(address, port))
    state.port = port;
  if (state.port <= 0)
    return llvm::createStringError("cannot listen on " + host + ":" + llvm::Twine(port) +
                                   "; the port is in use, or the address is not this machine's");
  state.listener = std::thread([&server] { server.listen_after_bind(); });
  // stop() does nothing until the server is running.
  while (!server.is_running())
    std::this_thread::yield();
  return web;
}

int WebServer::port() const { return state->port; }

} // namespace dwarfcov
