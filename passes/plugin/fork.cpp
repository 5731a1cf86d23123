// Forks the compiler, redirects the child's output into memory, and saves its object.
#include "passes/plugin/fork.h"
#include "passes/llvm_versions.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dwarfcov {
namespace {

/// New descriptors take the lowest free number, and a compiler has a handful open.
constexpr int descriptors_searched = 1024;

[[noreturn]] void exit_with(const llvm::Twine &message) {
  llvm::errs() << message << "\n";
  _exit(1);
}

/// Everything written to `descriptor`, or nothing if it cannot be read.
std::unique_ptr<llvm::MemoryBuffer> contents_of(int descriptor) {
  auto buffer = llvm::MemoryBuffer::getOpenFile(descriptor, "", -1, false);
  return buffer ? std::move(*buffer) : llvm::MemoryBuffer::getMemBuffer("");
}

llvm::Error system_error(const char *action) {
  return llvm::createStringError("cannot %s: %s", action, llvm::sys::StrError().c_str());
}

} // namespace

ForkedCompiler::ForkedCompiler(std::string object_path) : object_path(std::move(object_path)) {
  // The compiler's handlers would delete the parent's output, and return into the driver.
  for (int signal : llvm::seq(1, NSIG))
    std::signal(signal, SIG_DFL);
  llvm::remove_fatal_error_handler();
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) { exit_with(reason); });

  for (int descriptor : llvm::seq(descriptors_searched))
    if (int flags = fcntl(descriptor, F_GETFL);
        flags >= 0 && (flags & O_ACCMODE) != O_RDONLY && descriptor != STDERR_FILENO)
      outputs.push_back(descriptor);
  for (int descriptor : outputs) {
    int memory = memfd_create("dwarfcov", 0);
    if (memory < 0 || dup2(memory, descriptor) < 0)
      exit_with(llvm::toString(system_error("redirect the compiler's output")));
    close(memory);
  }
}

llvm::Expected<std::optional<ForkedCompiler>>
ForkedCompiler::fork_and_wait(std::string object_path) {
  // A child's warnings would repeat the parent's, so they are only shown if it fails.
  int messages = memfd_create("dwarfcov", 0);
  if (messages < 0)
    return system_error("create a file in memory");
  auto close_messages = at_scope_exit([&] { close(messages); });

  pid_t child = fork();
  if (child < 0)
    return system_error("fork");
  if (child == 0) {
    dup2(messages, STDERR_FILENO);
    close(messages);
    close_messages.release();
    return ForkedCompiler(std::move(object_path));
  }

  int status = 0;
  if (llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0) < 0)
    return system_error("wait for the forked compiler");
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
    return std::nullopt;
  std::string reason = contents_of(messages)->getBuffer().trim().str();
  if (WIFSIGNALED(status))
    reason = llvm::StringRef(strsignal(WTERMSIG(status)) + ("\n" + reason)).trim().str();
  return llvm::createStringError(reason);
}

void ForkedCompiler::save_object_and_exit() const {
  // The ELF writer ends by patching its header, which flushes the stream.
  for (int descriptor : outputs) {
    std::unique_ptr<llvm::MemoryBuffer> object = contents_of(descriptor);
    if (!object->getBuffer().starts_with("\177ELF"))
      continue;
    if (std::error_code error = llvm::sys::writeFileWithEncoding(object_path, object->getBuffer()))
      exit_with("cannot write " + object_path + ": " + error.message());
    _exit(0);
  }
  exit_with("the compiler wrote no ELF object to a file; forking needs -c and -o FILE");
}

} // namespace dwarfcov
