#include "server/compile/files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {

llvm::Expected<std::string> read_file(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return llvm::createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

llvm::Error write_file(const std::string &path, std::string_view content) {
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), error);
  llvm::raw_fd_ostream out(path, error);
  if (!error) {
    out << content;
    out.close();
    error = out.error();
    out.clear_error();
  }
  return error ? llvm::createFileError(path, error) : llvm::Error::success();
}

std::string absolute_from(const std::string &base, const std::string &path) {
  llvm::SmallString<256> result(path.starts_with('/') ? path : base + "/" + path);
  while (result.starts_with("//")) // LLVM would keep it, as the name of a host.
    result.erase(result.begin());
  llvm::sys::path::remove_dots(result, /*remove_dot_dot=*/true);
  return result.str().str();
}

bool is_within(std::string_view path, std::string_view directory) {
  return !directory.empty() && path.starts_with(directory) &&
         (directory == "/" || path.size() == directory.size() || path[directory.size()] == '/');
}

llvm::Expected<ScratchDirectory> ScratchDirectory::create() {
  llvm::SmallString<128> parent;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, parent);
  std::string path = std::filesystem::absolute(parent.str().str()) / "dwarfcov-XXXXXX";
  if (!mkdtemp(path.data()))
    return llvm::createFileError(parent, llvm::errnoAsErrorCode());
  return ScratchDirectory(path);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  if (!root.empty())
    std::filesystem::remove_all(root, ignored);
}

} // namespace dwarfcov
