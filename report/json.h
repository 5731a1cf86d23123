// Prints a result for --format json.
#pragma once

#include <string>

namespace google::protobuf {
class Message;
}

namespace dwarfcov {

/// Protobuf's JSON, with the message's own field names and zeros printed. As everywhere in that
/// mapping, a 64-bit integer is a string.
std::string to_json(const google::protobuf::Message &message);

} // namespace dwarfcov
