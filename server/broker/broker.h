// A JetStream work queue: one stream for a server, with a subject and a consumer for each queue.
//
// The stream is kept in the broker's memory. The server publishes again whatever is lost, so the
// broker needs no disk, and its syncing only once a minute does not matter.
#pragma once

#include "server/broker/tls_relay.h"

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>

// NOLINTBEGIN(bugprone-reserved-identifier): libnats names them so.
struct __natsOptions;
struct __natsConnection;
struct __jsCtx;
struct __natsSubscription;
struct __natsMsg;
// NOLINTEND(bugprone-reserved-identifier)

namespace dwarfcov {

struct BrokerSettings {
  /// One or more URLs, as address.h describes.
  std::string url;
  /// Giving a file of trusted certificates turns TLS on.
  std::string ca_file;
  /// So does a certificate and its key, for a broker that checks its clients'.
  std::string certificate_file;
  std::string key_file;
  /// A .creds file, with a user's JWT and seed.
  std::string credentials_file;

  /// Returns the URL without its credentials, for messages.
  std::string shown_url() const;
};

/// A received message. The broker delivers it again unless it is acknowledged or renewed in time.
class Delivery {
public:
  Delivery(__natsMsg *message, std::shared_ptr<__natsSubscription> source);

  std::string data() const;
  // Correctness does not depend on these three reaching the broker, so they report no failure.
  void acknowledge() const;
  void renew() const;
  void postpone(std::chrono::milliseconds delay) const;

private:
  std::shared_ptr<__natsSubscription> source;
  std::shared_ptr<__natsMsg> message;
};

/// Receives the messages of one queue. Only one thread may use it.
class Subscription {
public:
  explicit Subscription(__natsSubscription *subscription);
  /// Returns nothing if no message arrives within `timeout`.
  llvm::Expected<std::optional<Delivery>> fetch(std::chrono::milliseconds timeout);

private:
  std::shared_ptr<__natsSubscription> subscription;
};

class Broker {
public:
  /// Fails if the broker refuses us, or if it is unreachable and `may_be_down` is false. Every
  /// later call reconnects if it has to.
  static llvm::Expected<std::unique_ptr<Broker>> connect(const BrokerSettings &settings,
                                                         bool may_be_down);

  /// Fails unless the broker can be reached and has JetStream.
  llvm::Error check();

  /// Returns whether the stream had to be created.
  llvm::Expected<bool> ensure_stream(const std::string &stream);
  llvm::Error ensure_queue(const std::string &stream, const std::string &queue,
                           std::chrono::milliseconds lease);
  /// Returns the message's number in the stream.
  llvm::Expected<uint64_t> publish(const std::string &stream, const std::string &queue,
                                   const std::string &data);
  /// Whether message `sequence` is still there, and is `data`.
  llvm::Expected<bool> has_message(const std::string &stream, uint64_t sequence,
                                   const std::string &data);

  /// Fails until the server has made the queue.
  llvm::Expected<Subscription> subscribe(const std::string &stream, const std::string &queue);

private:
  /// Tries to connect, and returns libnats's status.
  int open_connection();
  int connect_to(const BrokerAddress &address, __natsConnection *&made);
  llvm::Expected<std::shared_ptr<__jsCtx>> connected_context();
  llvm::Error check_status(int status);

  std::string shown_url;
  std::vector<BrokerAddress> addresses;
  /// The connection goes through this if the broker only offers TLS.
  std::unique_ptr<TlsRelay> relay;
  std::shared_ptr<__natsOptions> options;
  std::mutex mutex;
  std::shared_ptr<__natsConnection> connection;
  std::shared_ptr<__jsCtx> jetstream;
  /// Why the last try to connect failed, and when to make the next.
  std::string fault;
  std::chrono::steady_clock::time_point next_try;
};

} // namespace dwarfcov
