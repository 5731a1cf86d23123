#include "support/files.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace dwarfcov {

llvm::Expected<std::string> read_file(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return llvm::createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

llvm::Error write_file(const std::string &path, std::string_view content,
                       llvm::sys::fs::OpenFlags flags) {
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), error);
  llvm::raw_fd_ostream out(path, error, flags);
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

llvm::SmallVector<llvm::StringRef, 8> path_and_parents(llvm::StringRef path) {
  llvm::SmallVector<llvm::StringRef, 8> paths;
  for (; !path.empty(); path = llvm::sys::path::parent_path(path))
    paths.push_back(path);
  return paths;
}

std::string real_directory(const std::string &base, const std::string &path) {
  std::error_code error;
  std::string real = std::filesystem::weakly_canonical(std::filesystem::path(base) / path, error);
  return absolute_from(base, error ? path : real);
}

std::string real_file_path(const std::string &base, const std::string &path) {
  return absolute_from(real_directory(base, std::filesystem::path(path).parent_path()),
                       std::filesystem::path(path).filename());
}

std::optional<std::string> checkout_of(const std::string &start) {
  std::error_code ignored;
  for (std::filesystem::path directory = start;; directory = directory.parent_path()) {
    if (std::filesystem::exists(directory / ".git", ignored))
      return directory;
    if (directory == directory.parent_path())
      return std::nullopt;
  }
}

std::string scratch_parent() {
  llvm::SmallString<128> parent;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, parent);
  return std::filesystem::absolute(parent.str().str());
}

constexpr std::string_view scratch_prefix = "dwarfcov-scratch-";

llvm::Expected<ScratchDirectory> ScratchDirectory::create() {
  std::string parent = scratch_parent();
  std::string path = absolute_from(parent, std::string(scratch_prefix) + "XXXXXX");
  if (!mkdtemp(path.data()))
    return llvm::createFileError(parent, llvm::errnoAsErrorCode());
  return ScratchDirectory(path);
}

ScratchDirectory::ScratchDirectory(std::string root)
    : root(std::move(root)), lock(open(this->root.c_str(), O_RDONLY | O_CLOEXEC)) {
  flock(lock, LOCK_EX);
}

ScratchDirectory::~ScratchDirectory() {
  if (root.empty())
    return;
  std::error_code ignored;
  std::filesystem::remove_all(root, ignored);
  close(lock);
}

void ScratchDirectory::remove_abandoned() {
  std::error_code ignored;
  for (const auto &entry : std::filesystem::directory_iterator(scratch_parent(), ignored)) {
    if (!entry.path().filename().native().starts_with(scratch_prefix))
      continue;
    int directory = open(entry.path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    // An empty one may be so new that it is not locked yet.
    if (struct stat status{}; fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
                              !std::filesystem::is_empty(entry, ignored) &&
                              flock(directory, LOCK_EX | LOCK_NB) == 0)
      std::filesystem::remove_all(entry, ignored);
    close(directory);
  }
}

} // namespace dwarfcov
