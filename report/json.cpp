#include "report/json.h"

#include <google/protobuf/util/json_util.h>

namespace dwarfcov {

std::string to_json(const google::protobuf::Message &message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

} // namespace dwarfcov
