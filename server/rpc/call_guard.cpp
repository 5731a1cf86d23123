#include "server/rpc/call_guard.h"

#include "server/rpc/remote.h"
#include "support/text.h"

namespace dwarfcov {
namespace {

std::optional<Failure> failure_from(llvm::function_ref<llvm::Error()> work) {
  try {
    llvm::Error error = guard_store(work);
    return error ? std::optional(failure_of(std::move(error))) : std::nullopt;
  } catch (const std::exception &error) {
    return Failure(ErrorKind::internal, error.what());
  }
}

std::string header(const grpc::ServerContext &context, const char *name) {
  auto found = context.client_metadata().find(name);
  return found == context.client_metadata().end()
             ? ""
             : std::string(found->second.begin(), found->second.end());
}

/// Returns the caller's address. Our web server calls in-process, and passes it in a header.
std::string address_of(const grpc::ServerContext &context) {
  std::string peer = context.peer();
  if (!peer.starts_with("ipv"))
    return header(context, "dwarfcov-address");
  llvm::StringRef host = llvm::StringRef(peer).split(':').second.rsplit(':').first;
  host.consume_front("%5B");
  host.consume_back("%5D");
  return host.str();
}

} // namespace

llvm::Expected<Caller> CallGuard::identify(grpc::ServerContext &context) {
  if (!is_shared)
    return Caller();
  Transaction tx = database.read();
  return Caller::identify(tx, header(context, "authorization"));
}

grpc::Status CallGuard::handle_call(grpc::ServerContext &context, const char *method,
                                    bool for_workers, Work work) {
  auto start = std::chrono::steady_clock::now();
  std::string address = address_of(context);
  int64_t token = 0;
  std::optional<Failure> failure = failure_from([&]() -> llvm::Error {
    llvm::Expected<Caller> caller = identify(context);
    token = caller ? caller->token.id() : 0;
    bool is_probe = caller && token == 0 && std::string_view(method) == "GetStatus";
    if (!is_probe && !(for_workers && caller && caller->has_scope("worker")) &&
        !limiter.admit(token != 0 ? std::to_string(token) : address, start)) {
      llvm::consumeError(caller.takeError());
      return fail(ErrorKind::busy,
                  "more than " + llvm::Twine(limiter.per_second) + " calls a second");
    }
    if (!caller)
      return caller.takeError();
    if (for_workers)
      if (llvm::Error error = caller->require_somewhere("worker"))
        return error;
    return work(*caller);
  });

  grpc::Status status;
  const char *code = "OK";
  Log::Level level = Log::Level::debug;
  if (failure) {
    // The message travels in a header. Clients accept 8 KiB, and escaping can triple its size.
    std::string text = as_message(failure->text.substr(0, 2400));
    if (failure->kind == ErrorKind::busy)
      text += "; try again later";
    const ErrorMapping &mapping = mapping_of(failure->kind);
    context.AddTrailingMetadata(error_kind_trailer, std::string(mapping.name));
    status = {static_cast<grpc::StatusCode>(mapping.grpc_code), text};
    code = mapping.grpc_name;
    if (failure->kind == ErrorKind::internal)
      level = Log::Level::error;
    if (failure->kind == ErrorKind::denied || failure->kind == ErrorKind::unauthenticated)
      level = Log::Level::info;
  }
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  metrics.count_call(method, code, took.count());
  if (level >= log.least)
    log.write(level, "call",
              llvm::Twine(method) + " from " + address + ": " + code + (failure ? ": " : "") +
                  status.error_message(),
              {{"method", method},
               {"code", code},
               {"address", address},
               {"token_id", token},
               {"milliseconds", static_cast<int64_t>(took.count() * 1000)}});
  return status;
}

} // namespace dwarfcov
