// Feeds text such as "ListFiles?page.size=5" to the parser of URL queries, as a request of that
// call. The page token and the filter's patterns are parsed further, as the service does.

#include "metrics/model/filter.h"
#include "server/http/routes.h"
#include "server/queries/paging.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace dwarfcov {
namespace {

using google::protobuf::Message;

/// Returns null if the service has no such call.
std::unique_ptr<Message> empty_request(llvm::StringRef call) {
  const google::protobuf::MethodDescriptor *method =
      v1::ListRowsRequest::descriptor()->file()->service(0)->FindMethodByName(call.str());
  if (!method)
    return nullptr;
  auto &factory = *google::protobuf::MessageFactory::generated_factory();
  return std::unique_ptr<Message>(factory.GetPrototype(method->input_type())->New());
}

/// Percent signs stay as they are, since httplib decodes them before our code runs.
QueryParameters split_query(llvm::StringRef query) {
  QueryParameters parameters;
  for (llvm::StringRef parameter : llvm::split(query, '&'))
    parameters.emplace(parameter.split('='));
  return parameters;
}

void parse_page_and_filter(const v1::ListRowsRequest &request) {
  llvm::consumeError(PageCursor::from(request.page()).takeError());
  if (std::optional<Matcher> matcher = llvm::expectedToOptional(Matcher::create(request.filter())))
    matcher->matches(FunctionKey{.name = "_Z7inflatePci", .file = "src/zlib/inflate.cpp"});
}

} // namespace
} // namespace dwarfcov

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  using namespace dwarfcov;
  auto [call, query] = llvm::StringRef(data, size).split('?');
  std::unique_ptr<Message> request = empty_request(call);
  if (!request)
    return 0;
  if (llvm::Error error = fill_request(split_query(query), *request)) {
    // The message quotes the client's bytes, and must still be JSON.
    if (!llvm::json::parse(error_response(400, llvm::toString(std::move(error))).body))
      abort();
    return 0;
  }
  // The service must be able to parse whatever the web server passes on to it.
  if (!request->ParseFromString(request->SerializeAsString()))
    abort();
  if (const auto *rows = dynamic_cast<v1::ListRowsRequest *>(request.get()))
    parse_page_and_filter(*rows);
  return 0;
}
