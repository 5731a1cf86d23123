// Reads the JSON that the plugin and our own commands write.
#pragma once

#include "llvm/Support/Error.h"

namespace google::protobuf {
class Message;
}

namespace dwarfcov {

llvm::Error parse_json(llvm::StringRef text, google::protobuf::Message &message);

/// Reads a file that the plugin was asked to write.
llvm::Error read_json(const std::string &path, google::protobuf::Message &message);

} // namespace dwarfcov
