// Fills a request message from a URL's query. A dotted name sets a field of a submessage, and a
// repeated field takes one parameter for each element.
//
//   run.project=zlib&page.size=5  ->  {run: {project: "zlib"}, page: {size: 5}}
#pragma once

#include "llvm/Support/Error.h"

#include <map>

namespace google::protobuf {
class Message;
}

namespace dwarfcov {

using QueryParameters = std::multimap<std::string, std::string>;

llvm::Error fill_request(const QueryParameters &parameters, google::protobuf::Message &request);

} // namespace dwarfcov
