#include "server/http/routes.h"

#include "dwarfcov/v1/admin.grpc.pb.h"
#include "dwarfcov/v1/service.grpc.pb.h"
#include "report/badge.h"
#include "report/json.h"
#include "server/dashboard/files.h"
#include "server/rpc/remote.h"
#include "support/text.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <grpcpp/channel.h>

namespace dwarfcov {
namespace {

using google::protobuf::Message;
using Stub = v1::Dwarfcov::Stub;
using Admin = v1::Admin::Stub;
using Route = std::function<Reply(const Visit &)>;

constexpr const char *json_type = "application/json";
constexpr const char *svg_type = "image/svg+xml";

Reply as_json(const Message &, const Message &response) {
  return {.content_type = json_type, .body = to_json(response)};
}

Reply as_badge(const v1::RunSelector &selector, const v1::Run &run) {
  return {.content_type = svg_type,
          .body = to_badge(run, selector.variant().empty() ? stock_variant : selector.variant())};
}

Reply as_metrics(const Message &, const v1::GetMetricsResponse &response) {
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = response.text()};
}

Reply as_readiness(const Message &, const v1::ServerStatus &status) {
  return status.ready() ? Reply{.content_type = "text/plain", .body = "ready\n"}
                        : refusal(503, "the server is stopping");
}

template <typename AnyStub, typename Request, typename Response,
          typename Render = decltype(&as_json)>
Route call(const std::shared_ptr<AnyStub> &stub,
           grpc::Status (AnyStub::*method)(grpc::ClientContext *, const Request &, Response *),
           Render render = as_json) {
  return [=](const Visit &visit) {
    Request request;
    if (llvm::Error error = fill_from(visit.parameters, request))
      return refusal(400, llvm::toString(std::move(error)));
    // gRPC takes no other bytes in a header. Other schemes are for a proxy in front of us.
    if (!llvm::all_of(visit.authorization, llvm::isPrint))
      return refusal(400, "the Authorization header is not printable ASCII");
    Response response;
    llvm::Error error = Remote().call([&](grpc::ClientContext &context) {
      if (llvm::StringRef(visit.authorization).starts_with_insensitive("bearer "))
        context.AddMetadata("authorization", visit.authorization.substr(0, 256));
      context.AddMetadata("dwarfcov-address", visit.address);
      return (*stub.*method)(&context, request, &response);
    });
    if (!error)
      return render(request, response);
    Failure failure = failure_of(std::move(error));
    return refusal(mapping_of(failure.kind).http_status, failure.text);
  };
}

Route file(const char *content_type, std::string_view content) {
  return [reply = Reply{.content_type = content_type, .body = std::string(content)}](
             const Visit &) { return reply; };
}

std::string page_naming(int grpc_port) {
  auto [before, after] = llvm::StringRef(dashboard::page()).split("@GRPC_PORT@");
  return (before + llvm::Twine(grpc_port) + after).str();
}

} // namespace

Reply refusal(int status, llvm::StringRef message) {
  Reply reply{.status = status, .content_type = json_type};
  std::string text = as_text(message);
  llvm::raw_string_ostream(reply.body)
      << llvm::json::Value(llvm::json::Object{{"message", std::move(text)}}) << '\n';
  return reply;
}

Routes::Routes(const std::shared_ptr<grpc::Channel> &service, int grpc_port) {
  std::shared_ptr<Stub> stub = v1::Dwarfcov::NewStub(service);
  std::shared_ptr<Admin> admin = v1::Admin::NewStub(service);
  by_path = {
      {"/", file("text/html; charset=utf-8", page_naming(grpc_port))},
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

Reply Routes::get(const std::string &path, const Visit &visit) const {
  auto route = by_path.find(path);
  if (route == by_path.end())
    return refusal(404, "there is nothing at " + path);
  return route->second(visit);
}

} // namespace dwarfcov
