// Writes the TypeScript that the dashboard shares with the server into the working directory.
//
// messages.ts has the type of each response of the API, as report/json.cpp prints it:
//
//   message Run { uint64 id = 1; Progress progress = 8; }
//     ->  interface Run { id: Int64; progress?: Progress; }
//
// variants.ts has the names in toolchain/variant_table.h.

#include "dwarfcov/v1/admin.pb.h"
#include "dwarfcov/v1/service.pb.h"
#include "support/files.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

std::string string_literal(llvm::StringRef text) { return '"' + text.str() + '"'; }

/// Prefixes a nested message with those around it, as in SavedRunSource.
std::string name_of(const Descriptor &message) {
  return (message.containing_type() ? name_of(*message.containing_type()) : "") + message.name();
}

/// Returns the type of one value of `field`, and adds any message that it names to `messages`.
std::string type_of(const FieldDescriptor &field, llvm::SetVector<const Descriptor *> &messages) {
  switch (field.cpp_type()) {
  case FieldDescriptor::CPPTYPE_BOOL:
    return "boolean";
  case FieldDescriptor::CPPTYPE_INT32:
  case FieldDescriptor::CPPTYPE_UINT32:
    return "number";
  case FieldDescriptor::CPPTYPE_INT64:
  case FieldDescriptor::CPPTYPE_UINT64:
    return "Int64";
  case FieldDescriptor::CPPTYPE_FLOAT:
  case FieldDescriptor::CPPTYPE_DOUBLE:
    return "Double";
  case FieldDescriptor::CPPTYPE_STRING:
    return "string";
  case FieldDescriptor::CPPTYPE_ENUM: {
    std::vector<std::string> names(field.enum_type()->value_count());
    for (auto [index, name] : llvm::enumerate(names))
      name = string_literal(field.enum_type()->value(index)->name());
    std::string any_name = llvm::join(names, " | ");
    return field.is_repeated() ? "(" + any_name + ")" : any_name;
  }
  case FieldDescriptor::CPPTYPE_MESSAGE:
    if (field.is_map())
      return "Record<string, " + type_of(*field.message_type()->map_value(), messages) + ">";
    messages.insert(field.message_type());
    return name_of(*field.message_type());
  }
}

std::string messages_module() {
  llvm::SetVector<const Descriptor *> messages;
  std::string text = R"(export type Int64 = string;
export type Double = number | "NaN" | "Infinity" | "-Infinity";

export interface Responses {
)";
  for (const Descriptor *response :
       {v1::CompareResponse::descriptor(), v1::ServerStatus::descriptor()}) {
    const google::protobuf::ServiceDescriptor &service = *response->file()->service(0);
    for (int index = 0; index < service.method_count(); ++index) {
      const google::protobuf::MethodDescriptor &method = *service.method(index);
      messages.insert(method.output_type());
      text += "  " + method.name() + ": " + name_of(*method.output_type()) + ";\n";
    }
  }
  // The list of messages grows as their fields name further ones.
  for (size_t done = 0; done < messages.size(); ++done) {
    const Descriptor &message = *messages[done];
    text += "}\n\nexport interface " + name_of(message) + " {\n";
    for (int index = 0; index < message.field_count(); ++index) {
      const FieldDescriptor &field = *message.field(index);
      if (field.enum_type())
        text += "  // prettier-ignore\n";
      // Zeros and empty lists are printed. A submessage or optional field that is unset is not.
      text +=
          "  " + field.name() + (field.has_presence() ? "?: " : ": ") + type_of(field, messages);
      text += field.is_repeated() && !field.is_map() ? "[];\n" : ";\n";
    }
  }
  return text + "}\n";
}

std::string variants_module() {
  std::vector<std::string> ladder,
      summaries = {string_literal(build_variant) + ": " + string_literal(build_variant_summary)};
  for (const BuiltInVariant &variant : built_in_variants) {
    summaries.push_back(string_literal(variant.name) + ": " + string_literal(variant.summary));
    if (!variant.changes_code)
      ladder.push_back(string_literal(variant.name));
  }
  std::string text;
  for (auto [constant, name] : {std::pair<const char *, const char *>("stock", stock_variant),
                                {"best", best_variant},
                                {"build", build_variant},
                                {"noBackup", no_backup_variant},
                                {"backup", backup_variant}})
    text += "export const " + std::string(constant) + "Variant = " + string_literal(name) + ";\n";
  return text + "export const ladder = [" + llvm::join(ladder, ", ") + "];\n" +
         "export const summaries: Record<string, string> = {" + llvm::join(summaries, ", ") +
         "};\n";
}

} // namespace
} // namespace dwarfcov

int main() {
  using namespace dwarfcov;
  llvm::ExitOnError exit_on_error;
  std::string banner = "// Written by server/dashboard/generate_typescript.cpp. Do not edit.\n\n";
  exit_on_error(write_file("messages.ts", banner + messages_module()));
  exit_on_error(write_file("variants.ts", banner + variants_module()));
}
