#include "support/process.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/CommandLine.h"

#include <array>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dwarfcov {
namespace {

using Clock = std::chrono::steady_clock;

/// Returns 0 or an errno value.
int spawn(const Invocation &invocation, int out, int err, pid_t &pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!invocation.directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, invocation.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char *> arguments = c_strings(invocation.arguments);
  std::vector<char *> environment;
  if (invocation.environment)
    environment = c_strings(*invocation.environment);
  int error = posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(),
                           invocation.environment ? environment.data() : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Takes what is ready on `source`, and stops watching it at its end.
void drain(pollfd &source, std::string &text, size_t max_bytes) {
  if (source.revents == 0)
    return;
  std::array<char, 65536> buffer;
  ssize_t size = read(source.fd, buffer.data(), buffer.size());
  if (size > 0)
    text.append(buffer.data(), std::min<size_t>(size, max_bytes - text.size()));
  else if (size == 0 || errno != EINTR)
    source.fd = -1;
}

Outcome collect(const Invocation &invocation, pid_t pid, int out, int err) {
  Outcome outcome;
  int ended = syscall(SYS_pidfd_open, pid, 0);
  std::array<pollfd, 3> watched = {{{out, POLLIN, 0}, {err, POLLIN, 0}, {ended, POLLIN, 0}}};
  {
    // The child is not reaped while this lives, so its id cannot have been reused.
    std::stop_callback on_stop(invocation.stop, [pid] { kill(-pid, SIGKILL); });
    Clock::time_point deadline = Clock::now() + invocation.timeout;
    while (watched[0].fd >= 0 || watched[1].fd >= 0 || watched[2].fd >= 0) {
      auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      if (left.count() <= 0) {
        outcome.end = Outcome::End::timed_out;
        break;
      }
      if (poll(watched.data(), watched.size(), std::min<int64_t>(left.count(), INT_MAX)) <= 0)
        continue;
      drain(watched[0], outcome.out, invocation.max_output_bytes);
      drain(watched[1], outcome.err, invocation.max_output_bytes);
      if (watched[2].revents != 0) {
        watched[2].fd = -1;
        kill(-pid, SIGKILL); // Children left behind would hold the pipes open.
      }
    }
    kill(-pid, SIGKILL);
  }
  close(ended);

  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  outcome.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  if (outcome.end == Outcome::End::exited && WIFSIGNALED(status))
    outcome.end =
        invocation.stop.stop_requested() ? Outcome::End::stopped : Outcome::End::signalled;
  return outcome;
}

} // namespace

std::string Outcome::describe_end() const {
  switch (end) {
  case End::exited:
    return "exited with code " + std::to_string(code);
  case End::signalled:
    return "was killed by signal " + std::to_string(code) + " (" + strsignal(code) + ")";
  case End::timed_out:
    return "ran out of time";
  case End::stopped:
    return "was stopped";
  }
  llvm_unreachable("every end is handled");
}

llvm::Error Outcome::check(const Invocation &invocation) const {
  if (succeeded())
    return llvm::Error::success();
  return llvm::createStringError(invocation.arguments[0] + " " + describe_end() +
                                 (err.empty() ? "" : ":\n") + llvm::StringRef(err).rtrim());
}

std::vector<char *> c_strings(const std::vector<std::string> &strings) {
  std::vector<char *> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string &string : strings)
    pointers.push_back(const_cast<char *>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> split_command_line(llvm::StringRef line) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(line, saver, words);
  return {words.begin(), words.end()};
}

std::vector<std::string> environment_without(llvm::ArrayRef<const char *> names) {
  std::vector<std::string> entries;
  for (char **entry = environ; *entry; ++entry)
    if (!llvm::is_contained(names, llvm::StringRef(*entry).split('=').first))
      entries.emplace_back(*entry);
  return entries;
}

llvm::Expected<Outcome> run_process(const Invocation &invocation) {
  std::array<int, 2> out = {-1, -1};
  std::array<int, 2> err = {-1, -1};
  pid_t pid = 0;
  int error = pipe2(out.data(), O_CLOEXEC) != 0 || pipe2(err.data(), O_CLOEXEC) != 0
                  ? errno
                  : spawn(invocation, out[1], err[1], pid);
  close(out[1]);
  close(err[1]);
  llvm::scope_exit close_pipes([&] {
    close(out[0]);
    close(err[0]);
  });
  if (error != 0)
    return llvm::createStringError(std::error_code(error, std::generic_category()),
                                   "cannot run " + invocation.arguments[0] + ": " +
                                       std::strerror(error));
  return collect(invocation, pid, out[0], err[0]);
}

llvm::Expected<Outcome> run_checked(const Invocation &invocation) {
  llvm::Expected<Outcome> outcome = run_process(invocation);
  if (outcome)
    if (llvm::Error error = outcome->check(invocation))
      return error;
  return outcome;
}

} // namespace dwarfcov
