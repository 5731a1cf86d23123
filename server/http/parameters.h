// Fills a request message from a URL's query. Dots reach into messages, and a repeated field is
// given repeatedly.
//
//   run.project=zlib&page.size=5  ->  {run: {project: "zlib"}, page: {size: 5}}
#pragma once

#include "llvm/Support/Error.h"

#include <map>

namespace google::protobuf {
class Message;
}

namespace dwarfcov {

using Parameters = std::multimap<std::string, std::string>;

llvm::Error fill_from(const Parameters &parameters, google::protobuf::Message &request);

} // namespace dwarfcov
