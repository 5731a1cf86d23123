#include "server/http/parameters.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

namespace dwarfcov {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// Keeps protobuf from logging what a client got wrong.
struct SilentErrorCollector : google::protobuf::io::ErrorCollector {
  void AddError(int, int, const std::string &) override {}
};

llvm::Error unknown_field(const Message &message) {
  const google::protobuf::Descriptor &type = *message.GetDescriptor();
  std::vector<std::string> names(type.field_count());
  for (int index = 0; index < type.field_count(); ++index)
    names[index] = type.field(index)->name();
  return llvm::createStringError("no such field; " + type.name() + " has " +
                                 llvm::join(names, ", "));
}

llvm::Error set_field(Message &message, llvm::StringRef path, const std::string &value) {
  auto [name, rest] = path.split('.');
  const FieldDescriptor *field = message.GetDescriptor()->FindFieldByName(name.str());
  if (!field || (!rest.empty() && !field->message_type()))
    return unknown_field(message);
  if (field->message_type() && field->is_repeated())
    return llvm::createStringError("a URL cannot give a list of messages");
  if (field->message_type())
    return set_field(*message.GetReflection()->MutableMessage(&message, field), rest, value);

  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    if (!llvm::json::isUTF8(value))
      return llvm::createStringError("the value is not UTF-8");
    if (field->is_repeated())
      message.GetReflection()->AddString(&message, field, value);
    else
      message.GetReflection()->SetString(&message, field, value);
    return llvm::Error::success();
  }
  SilentErrorCollector errors;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  if (!parser.ParseFieldValueFromString(value, field, &message))
    return llvm::createStringError("'" + value + "' is not a valid " + field->type_name());
  return llvm::Error::success();
}

} // namespace

llvm::Error fill_request(const QueryParameters &parameters, Message &request) {
  for (const auto &[path, value] : parameters)
    if (llvm::Error error = set_field(request, path, value))
      return llvm::createStringError("parameter '" + path +
                                     "': " + llvm::toString(std::move(error)));
  return llvm::Error::success();
}

} // namespace dwarfcov
