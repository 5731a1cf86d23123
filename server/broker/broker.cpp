#include "server/broker/broker.h"

#include "server/failure.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

#include <nats/nats.h>

namespace dwarfcov {
namespace {

using namespace std::chrono_literals;

/// Frees the messages and queues of workers and servers that are gone for good.
constexpr std::chrono::nanoseconds forget_after = 1h;

std::string subject_of(const std::string &stream, const std::string &queue) {
  return stream + "." + queue;
}

/// libnats keeps the details for each thread, after the place in its own source.
std::string explain(natsStatus status) {
  natsStatus last = NATS_OK;
  const char *details = nats_GetLastError(&last);
  llvm::StringRef text = last == status && details ? details : natsStatus_GetText(status);
  return llvm::Regex("^\\([a-z]+\\.c:[0-9]+\\): *").sub("", text.trim());
}

} // namespace

std::string BrokerSettings::shown_url() const {
  return llvm::Regex("^([a-z]+://)?.*@").sub("\\1", url);
}

Delivery::Delivery(natsMsg *message, std::shared_ptr<natsSubscription> source)
    : source(std::move(source)), message(message, natsMsg_Destroy) {}

std::string Delivery::data() const {
  return std::string(natsMsg_GetData(message.get()), natsMsg_GetDataLength(message.get()));
}

void Delivery::acknowledge() const { natsMsg_Ack(message.get(), nullptr); }

void Delivery::renew() const { natsMsg_InProgress(message.get(), nullptr); }

void Delivery::postpone(std::chrono::milliseconds delay) const {
  natsMsg_NakWithDelay(message.get(), delay.count(), nullptr);
}

Subscription::Subscription(natsSubscription *subscription)
    : subscription(subscription, natsSubscription_Destroy) {}

llvm::Expected<std::optional<Delivery>> Subscription::fetch(std::chrono::milliseconds patience) {
  natsMsgList list{};
  natsStatus status =
      natsSubscription_Fetch(&list, subscription.get(), 1, patience.count(), nullptr);
  std::optional<Delivery> delivery;
  if (status == NATS_OK && list.Count > 0)
    delivery.emplace(std::exchange(list.Msgs[0], nullptr), subscription);
  natsMsgList_Destroy(&list);
  if (status != NATS_OK && status != NATS_TIMEOUT)
    return fail(Cause::unavailable, "cannot fetch from the broker: " + explain(status));
  return delivery;
}

llvm::Expected<std::unique_ptr<Broker>> Broker::connect(const BrokerSettings &settings,
                                                        bool may_be_down) {
  auto broker = std::make_unique<Broker>();
  broker->shown_url = settings.shown_url();
  if (!llvm::Regex("^((nats|tls)://)?[^/ ,]+/?$").match(broker->shown_url))
    return llvm::createStringError("--nats takes nats://HOST:PORT or tls://HOST:PORT, not '" +
                                   broker->shown_url + "'");
  natsOptions *created = nullptr;
  if (llvm::Error error = broker->check_status(natsOptions_Create(&created)))
    return error;
  std::shared_ptr<natsOptions> options(created, natsOptions_Destroy);
  natsOptions_SetURL(created, llvm::StringRef(settings.url).rtrim('/').str().c_str());
  natsOptions_SetName(created, "dwarfcov");
  natsOptions_SetMaxReconnect(created, -1);
  natsOptions_SetReconnectWait(created, 250);
  natsOptions_SetPingInterval(created, 10'000);
  natsOptions_SetSendAsap(created, true);
  natsOptions_SetSecure(created, settings.url.starts_with("tls://") || !settings.ca_file.empty());
  // The default one prints, past our log. Every call reports its own failure anyway.
  natsOptions_SetErrorHandler(
      created, [](natsConnection *, natsSubscription *, natsStatus, void *) {}, nullptr);
  if (!settings.ca_file.empty() &&
      natsOptions_LoadCATrustedCertificates(created, settings.ca_file.c_str()) != NATS_OK)
    return llvm::createStringError(settings.ca_file + ": cannot read a certificate from it");

  natsConnection *connection = nullptr;
  natsStatus status = natsConnection_Connect(&connection, created);
  if (may_be_down && (status == NATS_NO_SERVER || status == NATS_SYS_ERROR)) {
    // With a callback, libnats goes on trying in the background.
    natsOptions_SetRetryOnFailedConnect(created, true, [](natsConnection *, void *) {}, nullptr);
    status = natsConnection_Connect(&connection, created);
  }
  if (status != NATS_NOT_YET_CONNECTED)
    if (llvm::Error error = broker->check_status(status))
      return error;
  broker->connection.reset(connection, natsConnection_Destroy);

  jsOptions patient;
  jsOptions_Init(&patient);
  patient.Wait = 2'000;
  jsCtx *jetstream = nullptr;
  if (llvm::Error error =
          broker->check_status(natsConnection_JetStream(&jetstream, connection, &patient)))
    return error;
  broker->jetstream.reset(jetstream, jsCtx_Destroy);
  return broker;
}

llvm::Error Broker::check_status(int status) {
  if (status == NATS_OK)
    return llvm::Error::success();
  return fail(Cause::unavailable, "the broker at " + shown_url + ": " +
                                      (status == NATS_NO_RESPONDERS
                                           ? "JetStream does not answer; start nats-server with -js"
                                           : explain(static_cast<natsStatus>(status))));
}

/// Or a request would wait in a buffer until it timed out.
llvm::Error Broker::check_connected() {
  bool connected = natsConnection_Status(connection.get()) == NATS_CONN_STATUS_CONNECTED;
  return connected ? llvm::Error::success()
                   : fail(Cause::unavailable, "the broker at " + shown_url + " cannot be reached");
}

llvm::Error Broker::check() {
  if (llvm::Error error = check_connected())
    return error;
  jsAccountInfo *info = nullptr;
  natsStatus status = js_GetAccountInfo(&info, jetstream.get(), nullptr, nullptr);
  jsAccountInfo_Destroy(info);
  return check_status(status);
}

llvm::Expected<bool> Broker::ensure_stream(const std::string &stream) {
  if (llvm::Error error = check_connected())
    return error;
  jsStreamInfo *info = nullptr;
  natsStatus status = js_GetStreamInfo(&info, jetstream.get(), stream.c_str(), nullptr, nullptr);
  jsStreamInfo_Destroy(info);
  bool missing = status == NATS_NOT_FOUND;
  if (missing) {
    std::string pattern = subject_of(stream, "*");
    const char *subjects[] = {pattern.c_str()};
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = stream.c_str();
    config.Subjects = subjects;
    config.SubjectsLen = 1;
    config.Retention = js_WorkQueuePolicy;
    config.Storage = js_MemoryStorage;
    config.Discard = js_DiscardNew;
    config.MaxAge = forget_after.count();
    status = js_AddStream(nullptr, jetstream.get(), &config, nullptr, nullptr);
  }
  if (llvm::Error error = check_status(status))
    return error;
  return missing;
}

llvm::Error Broker::ensure_queue(const std::string &stream, const std::string &queue,
                                 std::chrono::milliseconds lease) {
  std::string subject = subject_of(stream, queue);
  jsConsumerConfig config;
  jsConsumerConfig_Init(&config);
  config.Durable = queue.c_str();
  config.FilterSubject = subject.c_str();
  config.DeliverPolicy = js_DeliverAll;
  config.AckPolicy = js_AckExplicit;
  config.AckWait = std::chrono::nanoseconds(lease).count();
  // The server counts a job's attempts. The defaults of these two would cap the slots of all
  // workers together, at 1,000 and 512.
  config.MaxAckPending = config.MaxWaiting = 1 << 20;
  config.InactiveThreshold = forget_after.count();
  return check_status(
      js_AddConsumer(nullptr, jetstream.get(), stream.c_str(), &config, nullptr, nullptr));
}

llvm::Expected<uint64_t> Broker::publish(const std::string &stream, const std::string &queue,
                                         const std::string &data) {
  if (llvm::Error error = check_connected())
    return error;
  jsPubAck *ack = nullptr;
  if (llvm::Error error =
          check_status(js_Publish(&ack, jetstream.get(), subject_of(stream, queue).c_str(),
                                  data.data(), data.size(), nullptr, nullptr)))
    return error;
  uint64_t sequence = ack->Sequence;
  jsPubAck_Destroy(ack);
  return sequence;
}

llvm::Expected<bool> Broker::holds(const std::string &stream, uint64_t sequence,
                                   const std::string &data) {
  natsMsg *message = nullptr;
  natsStatus status =
      js_GetMsg(&message, jetstream.get(), stream.c_str(), sequence, nullptr, nullptr);
  if (status == NATS_NOT_FOUND)
    return false;
  if (llvm::Error error = check_status(status))
    return error;
  return Delivery(message, nullptr).data() == data;
}

llvm::Expected<Subscription> Broker::subscribe(const std::string &stream,
                                               const std::string &queue) {
  if (llvm::Error error = check_connected())
    return error;
  // Bound to the server's consumer. One that subscribing had made would die with this worker.
  jsSubOptions options;
  jsSubOptions_Init(&options);
  options.Stream = stream.c_str();
  options.Consumer = queue.c_str();
  natsSubscription *subscription = nullptr;
  if (llvm::Error error = check_status(js_PullSubscribe(&subscription, jetstream.get(),
                                                        subject_of(stream, queue).c_str(),
                                                        queue.c_str(), nullptr, &options, nullptr)))
    return error;
  return Subscription(subscription);
}

} // namespace dwarfcov
