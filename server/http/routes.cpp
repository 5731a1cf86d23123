#include "server/http/routes.h"

#include "dwarfcov/v1/admin.grpc.pb.h"
#include "dwarfcov/v1/service.grpc.pb.h"
#include "metrics/model/runs.h"
#include "report/badge.h"
#include "report/json.h"
#include "server/dashboard/files.h"
#include "server/rpc/remote.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <grpcpp/channel.h>

namespace dwarfcov {
namespace {

using google::protobuf::Message;
using Stub = v1::Dwarfcov::Stub;
using Admin = v1::Admin::Stub;
using Handler = std::function<HttpResponse(const HttpRequest &)>;

constexpr const char *json_type = "application/json";
constexpr const char *svg_type = "image/svg+xml";

HttpResponse as_json(const Message &, const Message &response) {
  return {.content_type = json_type, .body = to_json(response)};
}

HttpResponse as_badge(const v1::RunSelector &selector, const v1::Run &run) {
  return {.content_type = svg_type,
          .body = to_badge(run,
                           selector.variant().empty() ? shipped_variant(run) : selector.variant())};
}

HttpResponse as_metrics(const Message &, const v1::GetMetricsResponse &response) {
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = response.text()};
}

HttpResponse as_readiness(const Message &, const v1::ServerStatus &status) {
  return status.ready() ? HttpResponse{.content_type = "text/plain", .body = "ready\n"}
                        : error_response(503, "the server is stopping");
}

/// Makes a handler that turns the query into a request, calls `method`, and renders its response.
template <typename AnyStub, typename Request, typename Response,
          typename Render = decltype(&as_json)>
Handler call(const std::shared_ptr<AnyStub> &stub,
             grpc::Status (AnyStub::*method)(grpc::ClientContext *, const Request &, Response *),
             Render render = as_json) {
  return [=](const HttpRequest &http) {
    Request request;
    if (llvm::Error error = fill_request(http.parameters, request))
      return error_response(400, llvm::toString(std::move(error)));
    // gRPC accepts only printable ASCII in metadata.
    if (!llvm::all_of(http.authorization, llvm::isPrint))
      return error_response(400, "the Authorization header is not printable ASCII");
    Response response;
    llvm::Error error = Remote().call([&](grpc::ClientContext &context) {
      // A header with another scheme is meant for a proxy in front of the server.
      if (llvm::StringRef(http.authorization).starts_with_insensitive("bearer "))
        context.AddMetadata("authorization", http.authorization.substr(0, 256));
      context.AddMetadata("dwarfcov-address", http.client_address);
      return (*stub.*method)(&context, request, &response);
    });
    if (!error)
      return render(request, response);
    Failure failure = failure_of(std::move(error));
    return error_response(mapping_of(failure.kind).http_status, failure.text);
  };
}

Handler file(const char *content_type, std::string_view content) {
  return [response = HttpResponse{.content_type = content_type, .body = std::string(content)}](
             const HttpRequest &) { return response; };
}

std::string page_with_grpc_port(int grpc_port) {
  auto [before, after] = llvm::StringRef(dashboard::page()).split("@GRPC_PORT@");
  return (before + llvm::Twine(grpc_port) + after).str();
}

} // namespace

HttpResponse error_response(int status, llvm::StringRef message) {
  HttpResponse response{.status = status, .content_type = json_type};
  std::string text = as_text(message);
  llvm::raw_string_ostream(response.body)
      << llvm::json::Value(llvm::json::Object{{"message", std::move(text)}}) << '\n';
  return response;
}

Routes::Routes(const std::shared_ptr<grpc::Channel> &service, int grpc_port) {
  std::shared_ptr<Stub> stub = v1::Dwarfcov::NewStub(service);
  std::shared_ptr<Admin> admin = v1::Admin::NewStub(service);
  handlers = {
      {"/", file("text/html; charset=utf-8", page_with_grpc_port(grpc_port))},
      {"/dashboard.js", file("text/javascript; charset=utf-8", dashboard::script())},
      {"/dashboard.css", file("text/css; charset=utf-8", dashboard::style())},
      {"/icon.svg", file(svg_type, dashboard::icon())},
      {"/badge.svg", call(stub, &Stub::GetReport, as_badge)},
      {"/healthz", file("text/plain", "alive\n")},
      {"/readyz", call(admin, &Admin::GetStatus, as_readiness)},
      {"/metrics", call(admin, &Admin::GetMetrics, as_metrics)},
      {"/api/v1/GetStatus", call(admin, &Admin::GetStatus)},
      {"/api/v1/ListProjects", call(stub, &Stub::ListProjects)},
      {"/api/v1/ListRuns", call(stub, &Stub::ListRuns)},
      {"/api/v1/GetReport", call(stub, &Stub::GetReport)},
      {"/api/v1/ListUnits", call(stub, &Stub::ListUnits)},
      {"/api/v1/ListFiles", call(stub, &Stub::ListFiles)},
      {"/api/v1/ListFunctions", call(stub, &Stub::ListFunctions)},
      {"/api/v1/ListVariables", call(stub, &Stub::ListVariables)},
      {"/api/v1/ListFindings", call(stub, &Stub::ListFindings)},
      {"/api/v1/ListBranches", call(stub, &Stub::ListBranches)},
      {"/api/v1/GetSource", call(stub, &Stub::GetSource)},
      {"/api/v1/Compare", call(stub, &Stub::Compare)},
      {"/api/v1/GetTrend", call(stub, &Stub::GetTrend)},
  };
}

HttpResponse Routes::get(const std::string &path, const HttpRequest &http) const {
  auto handler = handlers.find(path);
  if (handler == handlers.end())
    return error_response(404, "there is nothing at " + path);
  return handler->second(http);
}

} // namespace dwarfcov
