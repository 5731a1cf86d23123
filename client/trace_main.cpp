// dwarfcov-trace BYTES PROGRAM ARGUMENT...: runs a compiler in BYTES of address space, and reports
// every path that it or its children ask the kernel about, whether or not a file is there.
//
// The report follows the compiler's own standard output. Each entry is a NUL character, a letter
// of lookup_trace.h and the path. There is none if this system forbids tracing.

#include "client/sources/headers/lookup_trace.h"

#include <array>
#include <climits>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <set>
#include <string>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace dwarfcov {
namespace {

struct PathCall {
  unsigned number;
  int path_argument;
  bool opens = false;
};

constexpr PathCall path_calls[] = {
#ifdef SYS_open
    {SYS_open, 0, true},   {SYS_stat, 0},       {SYS_lstat, 0},      {SYS_access, 0},
    {SYS_readlink, 0},
#endif
    {SYS_openat, 1, true}, {SYS_openat2, 1},    {SYS_newfstatat, 1}, {SYS_statx, 1},
    {SYS_faccessat, 1},    {SYS_faccessat2, 1}, {SYS_readlinkat, 1},
};

/// Makes the process stop for its tracer at those calls alone.
void stop_at_path_calls() {
  std::vector<sock_filter> code = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const PathCall &call : path_calls)
    code.insert(code.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 1),
                             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE)});
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // Without this flag, older kernels slow the process down to guard it against speculation.
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

[[noreturn]] void exec_compiler(char **command, rlim_t memory_bytes) {
  rlimit memory{memory_bytes, memory_bytes};
  setrlimit(RLIMIT_AS, &memory);
  if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && raise(SIGSTOP) == 0)
    stop_at_path_calls();
  execv(command[0], command);
  std::perror(command[0]);
  _exit(127);
}

std::string read_string(pid_t process, uint64_t address) {
  std::string text;
  std::array<char, 256> block;
  while (text.find('\0') == std::string::npos && text.size() < PATH_MAX) {
    // An aligned block never crosses into a page that is not mapped.
    size_t size = block.size() - (address + text.size()) % block.size();
    iovec local{block.data(), size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address.
    iovec remote{reinterpret_cast<void *>(address + text.size()), size};
    if (process_vm_readv(process, &local, 1, &remote, 1, 0) <= 0)
      break;
    text.append(block.data(), size);
  }
  return text.substr(0, text.find('\0'));
}

void note_lookup(pid_t process, std::set<std::string> &lookups) {
  __ptrace_syscall_info info{};
  ptrace(PTRACE_GET_SYSCALL_INFO, process, sizeof info, &info);
  for (const PathCall &call : path_calls) {
    if (info.op != PTRACE_SYSCALL_INFO_SECCOMP || info.seccomp.nr != call.number)
      continue;
    std::string path = read_string(process, info.seccomp.args[call.path_argument]);
    bool is_header = call.opens && (info.seccomp.args[call.path_argument + 1] & O_NOCTTY) != 0;
    if (!path.empty())
      lookups.insert((is_header ? gcc_header_lookup : other_lookup) + path);
  }
}

/// Returns the compiler's status, as waitpid gives it.
int trace_until_exit(pid_t compiler, std::set<std::string> &lookups) {
  int status = 0;
  for (pid_t process = 0; (process = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) {
      if (process == compiler)
        break;
      continue;
    }
    int signal = WSTOPSIG(status), event = status >> 16;
    // Each traced process starts with this stop.
    if (signal == SIGSTOP)
      ptrace(PTRACE_SETOPTIONS, process, nullptr,
             PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                 PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
    if (event == PTRACE_EVENT_SECCOMP)
      note_lookup(process, lookups);
    ptrace(PTRACE_CONT, process, nullptr, event != 0 || signal == SIGSTOP ? 0 : signal);
  }
  return status;
}

} // namespace
} // namespace dwarfcov

int main(int argc, char **argv) {
  using namespace dwarfcov;
  rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  pid_t compiler = argc < 3 ? -1 : fork();
  if (compiler < 0) {
    std::fputs("dwarfcov-trace: cannot start the compiler\n", stderr);
    return 127;
  }
  if (compiler == 0)
    exec_compiler(argv + 2, std::strtoull(argv[1], nullptr, 10));

  std::set<std::string> lookups;
  int status = trace_until_exit(compiler, lookups);
  if (WIFSIGNALED(status))
    return raise(WTERMSIG(status));
  for (const std::string &lookup : lookups)
    std::printf("%c%s", '\0', lookup.c_str());
  return std::fflush(stdout) == 0 ? WEXITSTATUS(status) : 127;
}
