#include "server/broker/tls_relay.h"

#include "llvm/ADT/ScopeExit.h"

#include <array>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

namespace dwarfcov {
namespace {

constexpr size_t max_greeting_bytes = size_t{1} << 20;

void configure(int socket) {
  timeval patience{.tv_sec = 2};
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

int connect_to(const BrokerAddress &broker) {
  addrinfo hints{.ai_socktype = SOCK_STREAM}, *found = nullptr;
  if (getaddrinfo(llvm::StringRef(broker.host).trim("[]").str().c_str(), broker.port.c_str(),
                  &hints, &found) != 0)
    return -1;
  llvm::scope_exit release([&] { freeaddrinfo(found); });
  for (const addrinfo *address = found; address; address = address->ai_next) {
    int made = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    configure(made);
    if (connect(made, address->ai_addr, address->ai_addrlen) == 0)
      return made;
    close(made);
  }
  return -1;
}

/// Returns what has arrived, which is nothing once the connection has ended.
std::string receive(int socket) {
  std::array<char, 16384> buffer{};
  ssize_t count = recv(socket, buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

bool pass_on(const std::string &bytes, int socket) {
  return !bytes.empty() &&
         send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

} // namespace

std::unique_ptr<TlsRelay> TlsRelay::start(const BrokerAddress &broker) {
  auto relay = std::make_unique<TlsRelay>();
  relay->upstream = connect_to(broker);
  relay->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in own{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto *address = reinterpret_cast<sockaddr *>(&own);
  socklen_t size = sizeof own;
  if (relay->upstream < 0 || relay->listener < 0 || bind(relay->listener, address, size) != 0 ||
      listen(relay->listener, 1) != 0 || getsockname(relay->listener, address, &size) != 0)
    return nullptr;
  relay->port = ntohs(own.sin_port);
  relay->thread = std::thread(&TlsRelay::relay, relay.get());
  return relay;
}

TlsRelay::~TlsRelay() {
  for (int socket : {listener, upstream})
    shutdown(socket, SHUT_RDWR);
  if (thread.joinable())
    thread.join();
  for (int socket : {listener, upstream})
    close(socket);
}

void TlsRelay::relay() {
  int client = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
  shutdown(listener, SHUT_RDWR);
  if (client < 0)
    return;
  llvm::scope_exit hang_up([&] { close(client); });
  configure(client);

  std::string greeting;
  while (greeting.find('\n') == std::string::npos) {
    std::string more = receive(upstream);
    if (more.empty() || greeting.size() > max_greeting_bytes)
      return;
    greeting += more;
  }
  constexpr std::string_view offer = "\"tls_available\"";
  if (size_t at = greeting.find(offer); at != std::string::npos)
    greeting.replace(at, offer.size(), "\"tls_required\"");
  std::array<pollfd, 2> ends = {
      {{.fd = client, .events = POLLIN}, {.fd = upstream, .events = POLLIN}}};
  for (bool is_open = pass_on(greeting, client); is_open;)
    if (poll(ends.data(), ends.size(), -1) > 0)
      for (size_t from : {0, 1})
        if (is_open && ends[from].revents != 0)
          is_open = pass_on(receive(ends[from].fd), ends[1 - from].fd);
}

} // namespace dwarfcov
