#include "client/ci/saved_file.h"

#include "support/compression.h"
#include "support/files.h"
#include "support/limits.h"
#include "support/output_file.h"

namespace dwarfcov {
namespace {

constexpr llvm::StringRef format_name = "dwarfcov run, format ";
constexpr llvm::StringRef format_number = "1\n";

} // namespace

llvm::Expected<v1::SavedRun> fetch_run(Connection &connection, const v1::RunSelector &selector) {
  std::string bytes;
  auto receive = [&](grpc::ClientContext &context) {
    bytes.clear();
    auto reader = connection.stub().ExportRun(&context, selector);
    for (v1::BlobChunk chunk; reader->Read(&chunk);)
      bytes += chunk.data();
    return reader->Finish();
  };
  if (llvm::Error error = connection.with_retries([&] { return connection.try_once(receive); }))
    return error;
  v1::SavedRun saved;
  if (!saved.ParseFromString(bytes))
    return fail(ErrorKind::run_failed, "the server's copy of the run is damaged");
  return saved;
}

std::string pack_saved_run(const v1::SavedRun &saved) {
  return (format_name + format_number + compress(saved.SerializeAsString())).str();
}

llvm::Error save_run(Connection &connection, const v1::RunSelector &selector,
                     const std::string &path) {
  llvm::Expected<v1::SavedRun> saved = fetch_run(connection, selector);
  if (!saved)
    return saved.takeError();
  return write_output_file(path, pack_saved_run(*saved));
}

llvm::Expected<v1::SavedRun> read_saved_run(const std::string &path) {
  llvm::Expected<std::string> content = read_file(path);
  if (!content)
    return content.takeError();
  llvm::StringRef packed = *content;
  if (!packed.consume_front(format_name))
    return llvm::createStringError(
        path + ": not a saved run or a binary; --save and `dwarfcov save` write one");
  if (!packed.consume_front(format_number))
    return llvm::createStringError(path + ": saved by a newer dwarfcov, or its line ends were "
                                          "converted; it is a binary file");
  v1::SavedRun saved;
  std::optional<std::string> bytes = decompress(packed, limits::saved_run_bytes);
  if (!bytes || !saved.ParseFromString(*bytes))
    return llvm::createStringError(path + ": the saved run is cut short or damaged");
  return saved;
}

} // namespace dwarfcov
