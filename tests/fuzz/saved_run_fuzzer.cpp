// Feeds a saved run to `compare`, which compares its first variant with its last.
//
// The input is a serialized SavedRun. The fuzzer packs it into a file itself, because zstd's
// checksum would reject every mutation of a packed one.

#include "client/ci/comparison.h"
#include "client/ci/saved_file.h"
#include "support/files.h"

#include <google/protobuf/stubs/logging.h>
#include <random>

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t max_size);

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// Adds `message` and all of its submessages, at any depth, to `messages`.
void collect_messages(Message &message, std::vector<Message *> &messages) {
  messages.push_back(&message);
  const google::protobuf::Reflection &reflection = *message.GetReflection();
  std::vector<const FieldDescriptor *> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor *field : fields) {
    if (field->message_type() && !field->is_repeated())
      collect_messages(*reflection.MutableMessage(&message, field), messages);
    else if (field->message_type())
      for (int index = 0; index < reflection.FieldSize(message, field); ++index)
        collect_messages(*reflection.MutableRepeatedMessage(&message, field, index), messages);
  }
}

} // namespace

/// Mutates the bytes of one submessage, so that the lengths of those around it stay right.
extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t max_size, unsigned seed) {
  google::protobuf::LogSilencer silencer;
  dwarfcov::v1::SavedRun saved;
  if (!saved.ParseFromArray(data, size))
    return LLVMFuzzerMutate(data, size, max_size);
  std::vector<Message *> messages;
  collect_messages(saved, messages);
  Message &chosen = *messages[std::minstd_rand(seed)() % messages.size()];

  constexpr size_t room_to_grow = 64;
  std::string bytes = chosen.SerializeAsString();
  size_t length = bytes.size();
  bytes.resize(length + room_to_grow);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), length, bytes.size()));
  if (!chosen.ParseFromString(bytes) || !saved.SerializeToArray(data, max_size))
    return size;
  return saved.ByteSizeLong();
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  using namespace dwarfcov;
  google::protobuf::LogSilencer silencer;
  v1::SavedRun saved;
  if (!saved.ParseFromArray(data, size) || saved.run().variants().empty())
    return 0;
  static const ScratchDirectory scratch = llvm::cantFail(ScratchDirectory::create());
  Operand operand = {.file = scratch.path() + "/run.dwarfcov"};
  std::filesystem::remove(operand.file); // Overwriting a file would make ext4 wait for the disk.
  llvm::cantFail(write_file(operand.file, pack_saved_run(saved)));

  JudgeOptions options = {.gate = {.variant = saved.run().variants().rbegin()->name(),
                                   .max_drop = 0,
                                   .max_function_drop = 1,
                                   .changed_functions_only = size % 3 == 0},
                          .base_variant = saved.run().variants(0).name()};
  options.gate.filter.set_with_lines(true);
  std::optional<v1::CompareResponse> response =
      llvm::expectedToOptional(compare_operands(options, nullptr, operand, operand));
  if (!response)
    return 0;
  std::vector<std::string> formats = {"text", "json", "markdown"};
  llvm::append_range(formats, comparison_formats());
  // Rendering is the slowest step, so each input gets one format.
  render(*response, formats[size % formats.size()], options.limit);
  return 0;
}
