// What ptrace and qemu-user have in common: starting the process, reading its memory, and choosing
// between stepping and running to a breakpoint.
#include "verify/run/tracee.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <csignal>
#include <fcntl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dwarfcov::verify {
namespace {

/// This limit ends a program that spins in a library only when it is traced.
constexpr rlim_t max_processor_seconds = 3600;
/// No call instruction, with its delay slot, is longer than this.
constexpr uint64_t max_call_bytes = 16;

[[noreturn]] void exec_in_child(char **arguments, char **environment, const std::string &directory,
                                const std::string &input, bool with_ptrace) {
  int null = open("/dev/null", O_RDWR);
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(null, stream);
  if (!input.empty())
    dup2(open(input.c_str(), O_RDONLY), STDIN_FILENO);
  if (!directory.empty() && chdir(directory.c_str()) != 0)
    _exit(127);
  closefrom(STDERR_FILENO + 1);
  std::signal(SIGXFSZ, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  personality(ADDR_NO_RANDOMIZE);
  rlimit time = {max_processor_seconds, max_processor_seconds};
  setrlimit(RLIMIT_CPU, &time);
  if (!with_ptrace)
    execvpe(arguments[0], arguments, environment);
  else if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0)
    execve(arguments[0], arguments, environment);
  _exit(127);
}

void *as_pointer(uint64_t address) {
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr): another process's.
}

bool runs_natively([[maybe_unused]] const Executable &executable) {
#ifdef __x86_64__
  return executable.target->triple.isX86() &&
         (executable.interpreter.empty() || llvm::sys::fs::exists(executable.interpreter));
#else
  return false;
#endif
}

} // namespace

std::vector<std::string> runner_command(const Executable &executable) {
  if (runs_natively(executable))
    return {};
  std::vector<std::string> command = {executable.target->qemu.program};
  if (!executable.interpreter.empty() && !std::getenv("QEMU_LD_PREFIX")) {
    std::string root = "/usr/" + executable.target->triple.str();
    // Without the path, the loader would try the libraries in the host's cache.
    command.insert(command.end(), {"-L", root, "-E", "LD_LIBRARY_PATH=" + root + "/lib"});
  }
  return command;
}

llvm::Error check_runner_exists(const Executable &executable) {
  const std::string &qemu = executable.target->qemu.program;
  if (!runs_natively(executable) && !llvm::sys::findProgramByName(qemu))
    return llvm::createStringError("cannot find " + qemu + "; install qemu-user");
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<Machine>> start_process(const Executable &executable,
                                                       const Invocation &invocation,
                                                       const std::string &input) {
  if (llvm::Error error = check_runner_exists(executable))
    return error;
#ifdef __x86_64__
  if (runs_natively(executable))
    return start_under_ptrace(executable, invocation, input);
#endif
  return start_in_qemu(executable, invocation, input);
}

Tracee::Tracee(const Executable &executable) : executable(executable) {
  // We and the process take turns, which is three times as fast if both stay on one core.
  sched_getaffinity(0, sizeof original_affinity, &original_affinity);
  cpu_set_t this_core = {};
  CPU_SET(sched_getcpu(), &this_core);
  sched_setaffinity(0, sizeof this_core, &this_core);
}

Tracee::~Tracee() {
  sched_setaffinity(0, sizeof original_affinity, &original_affinity);
  if (pid != 0) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
}

llvm::Error Tracee::spawn(const Invocation &invocation, const std::string &input,
                          bool with_ptrace) {
  std::vector<std::string> settings = invocation.environment.value_or(environment_without({"PWD"}));
  std::vector<char *> arguments = c_strings(invocation.arguments);
  std::vector<char *> environment = c_strings(settings);

  pid_t child = fork();
  if (child == 0)
    exec_in_child(arguments.data(), environment.data(), invocation.directory, input, with_ptrace);
  if (child < 0)
    return llvm::createStringError("cannot start " + invocation.arguments[0] + ": " +
                                   std::strerror(errno));
  pid = child;
  interrupt = invocation.stop;
  return llvm::Error::success();
}

bool Tracee::read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) {
  while (!bytes.empty()) {
    uint64_t skip = address % block_bytes;
    auto [block, is_new] = blocks.try_emplace(address - skip);
    iovec local = {block->second.data(), block_bytes};
    iovec remote = {as_pointer(memory_base + block->first), block_bytes};
    if (is_new && process_vm_readv(pid, &local, 1, &remote, 1, 0) != block_bytes) {
      blocks.erase(block);
      return false;
    }
    uint64_t count = std::min<uint64_t>(bytes.size(), block_bytes - skip);
    std::copy_n(block->second.begin() + skip, count, bytes.begin());
    bytes = bytes.drop_front(count);
    address += count;
  }
  return true;
}

bool Tracee::write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) {
  blocks.clear();
  iovec local = {const_cast<uint8_t *>(bytes.data()), bytes.size()};
  iovec remote = {as_pointer(memory_base + address), bytes.size()};
  return process_vm_writev(pid, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes.size());
}

void Tracee::break_at(uint64_t address) {
  if (if_stepped(executable.debug_info->function_at(address)) && breakpoints.insert(address).second)
    add_breakpoint(address);
}

void Tracee::release(const Function &function) {
  Machine::release(function);
  for (AddressRange range : function.scope.ranges)
    for (auto at = breakpoints.lower_bound(range.begin); at != breakpoints.end() && *at < range.end;
         at = breakpoints.erase(at))
      remove_breakpoint(*at);
}

void Tracee::set_initial_breakpoints() {
  const DebugInfo &info = *executable.debug_info;
  for (const Function &function : info.functions())
    break_at(function.entry);
  // We do not know where an exception will land, so we break at every row of the line table.
  bool may_unwind = llvm::is_contained(executable.imports, "__gxx_personality_v0") ||
                    executable.symbols.contains("__gxx_personality_v0");
  if (may_unwind)
    for (const LineRow &row : info.rows_in({0, UINT64_MAX}))
      break_at(row.address);
}

llvm::Error Tracee::run(Visitor visit) {
  set_initial_breakpoints();
  ResumeMode mode = ResumeMode::to_breakpoint;
  for (uint64_t previous_pc = 0;;) {
    if (interrupt.stop_requested())
      return llvm::createStringError("was interrupted");
    Stop stop = resume(mode);
    blocks.clear();
    if (!stop)
      return stop.takeError();
    if (!*stop || !visit(**stop))
      return llvm::Error::success();

    uint64_t pc = **stop;
    const Function *function = executable.debug_info->function_at(pc);
    // A function may leave by a tail call into a library, so its caller needs a breakpoint too.
    if (if_stepped(function) && pc == function->entry) {
      break_at(return_address_at_entry(*executable.target));
    } else if (!if_stepped(function)) {
      uint64_t address = return_address_at_entry(*executable.target);
      if (address - previous_pc <= max_call_bytes)
        break_at(address);
    }
    mode = if_stepped(function) ? ResumeMode::step : ResumeMode::to_breakpoint;
    previous_pc = pc;
  }
}

} // namespace dwarfcov::verify
