#include "metrics/audit/read_json.h"

#include "support/error.h"
#include "support/files.h"

#include <google/protobuf/util/json_util.h>

namespace dwarfcov {

llvm::Error parse_json(llvm::StringRef text, google::protobuf::Message &message) {
  auto status = google::protobuf::util::JsonStringToMessage(text.str(), &message);
  return status.ok() ? llvm::Error::success() : llvm::createStringError(status.ToString());
}

llvm::Error read_json(const std::string &path, google::protobuf::Message &message) {
  llvm::Expected<std::string> text = read_file(path);
  if (!text)
    return within("the plugin wrote no result", text.takeError());
  if (llvm::Error error = parse_json(*text, message))
    return within("cannot read the plugin's result", std::move(error));
  return llvm::Error::success();
}

} // namespace dwarfcov
