#include "client/ci/saved_file.h"

#include "server/compile/files.h"
#include "server/compile/output_file.h"
#include "server/limits.h"

#include "llvm/Support/raw_ostream.h"

#include <zstd.h>

namespace dwarfcov {
namespace {

constexpr llvm::StringRef format_name = "dwarfcov run, format ";
constexpr llvm::StringRef format_number = "1\n";

} // namespace

llvm::Expected<v1::SavedRun> fetch_run(Connection &connection, const v1::RunSelector &selector,
                                       ExitCode if_not_found) {
  std::unique_ptr<grpc::ClientContext> context = connection.context();
  auto reader = connection.stub().ExportRun(context.get(), selector);
  std::string bytes;
  for (v1::BlobChunk chunk; reader->Read(&chunk);)
    bytes += chunk.data();
  if (llvm::Error error = connection.check(reader->Finish(), if_not_found))
    return error;
  v1::SavedRun saved;
  if (!saved.ParseFromString(bytes))
    return exit_error(ExitCode::run_failed, "the server's copy of the run is damaged");
  return saved;
}

llvm::Error save_run(Connection &connection, const v1::RunSelector &selector,
                     const std::string &path) {
  llvm::Expected<v1::SavedRun> saved = fetch_run(connection, selector);
  if (!saved)
    return saved.takeError();
  std::string bytes = saved->SerializeAsString();
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx *)> packer(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(packer.get(), ZSTD_c_checksumFlag, 1);
  packed.resize(
      ZSTD_compress2(packer.get(), packed.data(), packed.size(), bytes.data(), bytes.size()));
  return write_output_file(path, (format_name + format_number + packed).str());
}

llvm::Expected<v1::SavedRun> read_saved_run(const std::string &path) {
  llvm::Expected<std::string> content = read_file(path);
  if (!content)
    return content.takeError();
  llvm::StringRef packed = *content;
  if (!packed.consume_front(format_name))
    return llvm::createStringError(path +
                                   ": not a saved run; --save and `dwarfcov save` write one");
  if (!packed.consume_front(format_number))
    return llvm::createStringError(path + ": saved by a newer dwarfcov, or its line ends were "
                                          "converted; it is a binary file");
  v1::SavedRun saved;
  size_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string bytes(size <= limits::saved_run_bytes ? size : 0, '\0');
  if (size != bytes.size() ||
      ZSTD_decompress(bytes.data(), size, packed.data(), packed.size()) != size ||
      !saved.ParseFromString(bytes))
    return llvm::createStringError(path + ": the saved run is cut short or damaged");
  return saved;
}

} // namespace dwarfcov
