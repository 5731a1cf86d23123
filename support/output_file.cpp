#include "support/output_file.h"

#include "support/error.h"
#include "support/files.h"

#include <sys/stat.h>
#include <unistd.h>

namespace dwarfcov {

namespace fs = std::filesystem;

llvm::Error write_output_file(const std::string &path,
                              llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write) {
  auto failure = [&](const llvm::Twine &cause) {
    return fail(ErrorKind::run_failed, "cannot write " + path + ": " + cause);
  };
  // llvm::writeToOutput would end the process on a full disk, and rename the cut file first.
  auto write_to = [&](llvm::raw_fd_ostream &out) {
    llvm::Error error = write(out);
    out.flush();
    std::error_code code = out.error();
    out.clear_error();
    return error || !code ? std::move(error) : failure(code.message());
  };

  std::string file = real_directory(fs::current_path(), path);
  struct stat old{};
  bool exists = lstat(file.c_str(), &old) == 0 && !S_ISLNK(old.st_mode);
  if (path == "-" || (exists && !S_ISREG(old.st_mode)) || path.starts_with("/dev/std") ||
      path.starts_with("/dev/fd/") || path.starts_with("/proc/")) {
    llvm::outs().flush();
    std::error_code code;
    llvm::raw_fd_ostream out(path, code, llvm::sys::fs::OF_Append);
    return code ? failure(code.message()) : write_to(out);
  }

  std::error_code ignored;
  fs::create_directories(fs::path(file).parent_path(), ignored);
  llvm::Expected<llvm::sys::fs::TempFile> partial = llvm::sys::fs::TempFile::create(
      (fs::path(file).parent_path() / ".dwarfcov-partial-%%%%%%").string());
  if (!partial)
    return failure(llvm::toString(partial.takeError()));
  if (exists)
    fchmod(partial->FD, old.st_mode & 0777);
  llvm::raw_fd_ostream out(partial->FD, /*shouldClose=*/false);
  llvm::Error error = write_to(out);
  if (!error && (fsync(partial->FD) != 0 || rename(partial->TmpName.c_str(), file.c_str()) != 0))
    error = failure(llvm::errnoAsErrorCode().message());
  llvm::consumeError(partial->discard());
  return error;
}

llvm::Error write_output_file(const std::string &path, llvm::StringRef content) {
  return write_output_file(path, [&](llvm::raw_ostream &out) {
    out << content;
    return llvm::Error::success();
  });
}

} // namespace dwarfcov
