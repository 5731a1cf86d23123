#include "server/broker/broker.h"

#include "support/error.h"
#include "support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Regex.h"

#include <nats/nats.h>

namespace dwarfcov {
namespace {

using namespace std::chrono_literals;

/// After this long the broker frees the messages and queues of workers and servers that are gone.
constexpr std::chrono::nanoseconds idle_expiry = 1h;

std::string subject_of(const std::string &stream, const std::string &queue) {
  return stream + "." + queue;
}

bool is_unreachable(int status) {
  return llvm::is_contained(
      {NATS_NO_SERVER, NATS_SYS_ERROR, NATS_IO_ERROR, NATS_TIMEOUT, NATS_CONNECTION_CLOSED},
      status);
}

/// Returns this thread's last libnats error, without the source location that it starts with.
std::string error_text(natsStatus status) {
  natsStatus last = NATS_OK;
  const char *details = nats_GetLastError(&last);
  llvm::StringRef text = last == status && details ? details : natsStatus_GetText(status);
  return llvm::Regex("^\\([a-z/]+\\.c:[0-9]+\\): *").sub("", text.trim());
}

} // namespace

std::string BrokerSettings::shown_url() const { return shown_broker_urls(url); }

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

llvm::Expected<std::optional<Delivery>> Subscription::fetch(std::chrono::milliseconds timeout) {
  natsMsgList list{};
  natsStatus status =
      natsSubscription_Fetch(&list, subscription.get(), 1, timeout.count(), nullptr);
  std::optional<Delivery> delivery;
  if (status == NATS_OK && list.Count > 0)
    delivery.emplace(std::exchange(list.Msgs[0], nullptr), subscription);
  natsMsgList_Destroy(&list);
  if (status != NATS_OK && status != NATS_TIMEOUT)
    return fail(ErrorKind::unavailable, "cannot fetch from the broker: " + error_text(status));
  return delivery;
}

llvm::Expected<std::unique_ptr<Broker>> Broker::connect(const BrokerSettings &settings,
                                                        bool may_be_down) {
  auto broker = std::make_unique<Broker>();
  broker->shown_url = settings.shown_url();
  if (llvm::Error error = parse_broker_urls(settings.url).moveInto(broker->addresses))
    return error;
  natsOptions *created = nullptr;
  if (llvm::Error error = broker->check_status(natsOptions_Create(&created)))
    return error;
  broker->options.reset(created, natsOptions_Destroy);
  natsOptions_SetName(created, "dwarfcov");
  // libnats stops reconnecting for good after two refusals, as while a password is changed.
  natsOptions_SetAllowReconnect(created, false);
  natsOptions_SetPingInterval(created, 10'000);
  natsOptions_SetSendAsap(created, true);
  natsOptions_SetSecure(created,
                        llvm::any_of(broker->addresses, std::mem_fn(&BrokerAddress::uses_tls)) ||
                            !settings.ca_file.empty() || !settings.certificate_file.empty());
  // The default handler prints, bypassing our log. Every call reports its own failure anyway.
  natsOptions_SetErrorHandler(
      created, [](natsConnection *, natsSubscription *, natsStatus, void *) {}, nullptr);
  if (!settings.ca_file.empty() &&
      natsOptions_LoadCATrustedCertificates(created, settings.ca_file.c_str()) != NATS_OK)
    return llvm::createStringError(settings.ca_file + ": cannot read a certificate from it");
  if (settings.certificate_file.empty() != settings.key_file.empty())
    return llvm::createStringError("--nats-cert and --nats-key go together");
  if (!settings.key_file.empty() &&
      natsOptions_LoadCertificatesChain(created, settings.certificate_file.c_str(),
                                        settings.key_file.c_str()) != NATS_OK)
    return llvm::createStringError("cannot read a certificate from " + settings.certificate_file +
                                   " and its key from " + settings.key_file);
  if (!settings.credentials_file.empty()) {
    if (llvm::Error error = read_file(settings.credentials_file).takeError())
      return error;
    natsOptions_SetUserCredentialsFromFiles(created, settings.credentials_file.c_str(), nullptr);
  }

  int status = broker->open_connection();
  if (status != NATS_OK && !(may_be_down && is_unreachable(status)))
    return fail(ErrorKind::unavailable, broker->fault);
  return broker;
}

int Broker::connect_to(const BrokerAddress &address, natsConnection *&made) {
  // libnats would not decode the credentials in a URL. A later URL may leave them out.
  if (address.password)
    natsOptions_SetUserInfo(options.get(), address.user.c_str(), address.password->c_str());
  else if (!address.user.empty())
    natsOptions_SetToken(options.get(), address.user.c_str());
  auto connect = [&](const std::string &url) {
    natsOptions_SetURL(options.get(), url.c_str());
    return natsConnection_Connect(&made, options.get());
  };
  natsStatus status = connect("nats://" + address.host + ":" + address.port);
  if (status != NATS_SECURE_CONNECTION_WANTED)
    return status;
  relay = TlsRelay::start(address);
  if (!relay)
    return status;
  natsOptions_SetExpectedHostname(options.get(),
                                  llvm::StringRef(address.host).trim("[]").str().c_str());
  status = connect(relay->url());
  natsOptions_SetExpectedHostname(options.get(), nullptr);
  return status;
}

int Broker::open_connection() {
  natsConnection *made = nullptr;
  natsStatus status = NATS_NO_SERVER;
  for (const BrokerAddress &address : addresses)
    if (is_unreachable(status))
      status = static_cast<natsStatus>(connect_to(address, made));
  jsCtx *context = nullptr;
  if (status == NATS_OK) {
    jsOptions js_options;
    jsOptions_Init(&js_options);
    js_options.Wait = 2'000;
    status = natsConnection_JetStream(&context, made, &js_options);
  }
  fault = llvm::toString(check_status(status));
  jetstream.reset(context, jsCtx_Destroy);
  connection.reset(made, natsConnection_Destroy);
  next_try = std::chrono::steady_clock::now() + 250ms;
  return status;
}

llvm::Expected<std::shared_ptr<jsCtx>> Broker::connected_context() {
  std::scoped_lock lock(mutex);
  if (jetstream ? natsConnection_IsClosed(connection.get())
                : std::chrono::steady_clock::now() >= next_try)
    open_connection();
  if (!jetstream)
    return fail(ErrorKind::unavailable, fault);
  return jetstream;
}

llvm::Error Broker::check_status(int status) {
  if (status == NATS_OK)
    return llvm::Error::success();
  std::string cause = is_unreachable(status) ? " cannot be reached"
                      : status == NATS_NO_RESPONDERS
                          ? ": JetStream does not answer; start nats-server with -js"
                          : ": " + error_text(static_cast<natsStatus>(status));
  return fail(ErrorKind::unavailable, "the broker at " + shown_url + cause);
}

llvm::Error Broker::check() {
  llvm::Expected<std::shared_ptr<jsCtx>> js = connected_context();
  if (!js)
    return js.takeError();
  jsAccountInfo *info = nullptr;
  natsStatus status = js_GetAccountInfo(&info, js->get(), nullptr, nullptr);
  jsAccountInfo_Destroy(info);
  return check_status(status);
}

llvm::Expected<bool> Broker::ensure_stream(const std::string &stream) {
  llvm::Expected<std::shared_ptr<jsCtx>> js = connected_context();
  if (!js)
    return js.takeError();
  jsStreamInfo *info = nullptr;
  natsStatus status = js_GetStreamInfo(&info, js->get(), stream.c_str(), nullptr, nullptr);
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
    config.MaxAge = idle_expiry.count();
    status = js_AddStream(nullptr, js->get(), &config, nullptr, nullptr);
  }
  if (llvm::Error error = check_status(status))
    return error;
  return missing;
}

llvm::Error Broker::ensure_queue(const std::string &stream, const std::string &queue,
                                 std::chrono::milliseconds lease) {
  llvm::Expected<std::shared_ptr<jsCtx>> js = connected_context();
  if (!js)
    return js.takeError();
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
  config.InactiveThreshold = idle_expiry.count();
  return check_status(
      js_AddConsumer(nullptr, js->get(), stream.c_str(), &config, nullptr, nullptr));
}

llvm::Expected<uint64_t> Broker::publish(const std::string &stream, const std::string &queue,
                                         const std::string &data) {
  llvm::Expected<std::shared_ptr<jsCtx>> js = connected_context();
  if (!js)
    return js.takeError();
  jsPubAck *ack = nullptr;
  if (llvm::Error error =
          check_status(js_Publish(&ack, js->get(), subject_of(stream, queue).c_str(), data.data(),
                                  data.size(), nullptr, nullptr)))
    return error;
  uint64_t sequence = ack->Sequence;
  jsPubAck_Destroy(ack);
  return sequence;
}

llvm::Expected<bool> Broker::has_message(const std::string &stream, uint64_t sequence,
                                         const std::string &data) {
  llvm::Expected<std::shared_ptr<jsCtx>> js = connected_context();
  if (!js)
    return js.takeError();
  natsMsg *message = nullptr;
  natsStatus status = js_GetMsg(&message, js->get(), stream.c_str(), sequence, nullptr, nullptr);
  if (status == NATS_NOT_FOUND)
    return false;
  if (llvm::Error error = check_status(status))
    return error;
  return Delivery(message, nullptr).data() == data;
}

llvm::Expected<Subscription> Broker::subscribe(const std::string &stream,
                                               const std::string &queue) {
  llvm::Expected<std::shared_ptr<jsCtx>> js = connected_context();
  if (!js)
    return js.takeError();
  // Bind to the server's consumer. A consumer that subscribing created would die with this worker.
  jsSubOptions bound;
  jsSubOptions_Init(&bound);
  bound.Stream = stream.c_str();
  bound.Consumer = queue.c_str();
  natsSubscription *subscription = nullptr;
  jsErrCode detail{}; // NOLINT(bugprone-invalid-enum-default-initialization): 0 is no error.
  natsStatus status = js_PullSubscribe(&subscription, js->get(), subject_of(stream, queue).c_str(),
                                       queue.c_str(), nullptr, &bound, &detail);
  if (status == NATS_NOT_FOUND || detail == JSStreamNotFoundErr)
    return fail(ErrorKind::unavailable,
                "the broker at " + shown_url +
                    " lacks the server's queue; do both have the same --nats?");
  if (llvm::Error error = check_status(status))
    return error;
  return Subscription(subscription);
}

} // namespace dwarfcov
