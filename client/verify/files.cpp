#include "client/verify/files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <filesystem>

namespace dwarfcov::verify {

llvm::Error Workspace::open(const std::string &keep) {
  if (!keep.empty()) {
    root = std::filesystem::absolute(keep);
    return make_directory(keep);
  }
  llvm::SmallString<128> path;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("dwarfcov-verify", path))
    return llvm::createFileError(path, error);
  root = path.str();
  is_temporary = true;
  return llvm::Error::success();
}

void Workspace::discard(const std::string &directory) const {
  std::error_code ignored;
  if (is_temporary)
    std::filesystem::remove_all(directory, ignored);
}

llvm::Error make_directory(const std::string &path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return error ? llvm::createFileError(path, error) : llvm::Error::success();
}

llvm::Error write_file(const std::string &path, llvm::StringRef contents) {
  if (llvm::Error error = make_directory(llvm::sys::path::parent_path(path).str()))
    return error;
  return llvm::writeToOutput(path, [&](llvm::raw_ostream &out) {
    out << contents;
    return llvm::Error::success();
  });
}

} // namespace dwarfcov::verify
