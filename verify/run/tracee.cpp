#include "verify/run/tracee.h"

#include "support/process.h"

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

/// A last resort against a program that spins in a library only when it is traced.
constexpr rlim_t max_processor_seconds = 3600;
/// A call and its delay slot take no more.
constexpr uint64_t max_call_bytes = 16;

std::vector<char *> pointers_to(const std::vector<std::string> &words) {
  std::vector<char *> pointers(words.size() + 1);
  llvm::transform(words, pointers.begin(),
                  [](const std::string &word) { return const_cast<char *>(word.c_str()); });
  return pointers;
}

[[noreturn]] void become(const char *path, char **arguments, char **environment,
                         const Launch &launch, bool with_ptrace) {
  int null = open("/dev/null", O_RDWR);
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(null, stream);
  if (!launch.input.empty())
    dup2(open(launch.input.c_str(), O_RDONLY), STDIN_FILENO);
  if (!launch.directory.empty() && chdir(launch.directory.c_str()) != 0)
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
  if (!with_ptrace || ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0)
    execve(path, arguments, environment);
  _exit(127);
}

void *as_pointer(uint64_t address) {
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr): another process's.
}

} // namespace

bool runs_natively([[maybe_unused]] const Executable &executable) {
#ifdef __x86_64__
  return (executable.target->arch == Arch::x86_64 || executable.target->arch == Arch::x86) &&
         (executable.interpreter.empty() || llvm::sys::fs::exists(executable.interpreter));
#else
  return false;
#endif
}

std::vector<std::string> runner_command(const Executable &executable) {
  if (runs_natively(executable))
    return {};
  std::vector<std::string> command = {std::string(executable.target->qemu)};
  if (!executable.interpreter.empty() && !std::getenv("QEMU_LD_PREFIX")) {
    std::string root(executable.target->library_root);
    // Without the path, the loader would try the libraries in the host's cache.
    command.insert(command.end(), {"-L", root, "-E", "LD_LIBRARY_PATH=" + root + "/lib"});
  }
  return command;
}

std::vector<std::string> environment_in(const std::string &directory) {
  std::vector<std::string> entries = environment_without({"PWD"});
  if (!directory.empty())
    entries.push_back("PWD=" + directory);
  return entries;
}

llvm::Expected<std::unique_ptr<Machine>> start_process(const Executable &executable,
                                                       Launch launch) {
#ifdef __x86_64__
  if (runs_natively(executable))
    return start_native(executable, launch);
#endif
  return start_in_qemu(executable, std::move(launch));
}

Tracee::Tracee(const Executable &executable) : executable(executable) {
  // We and the process take turns. On one core that is three times as fast as waking another.
  sched_getaffinity(0, sizeof usual_cores, &usual_cores);
  cpu_set_t this_core = {};
  CPU_SET(sched_getcpu(), &this_core);
  sched_setaffinity(0, sizeof this_core, &this_core);
}

Tracee::~Tracee() {
  sched_setaffinity(0, sizeof usual_cores, &usual_cores);
  if (pid != 0) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
}

llvm::Error Tracee::spawn(const Launch &launch, bool with_ptrace) {
  llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(launch.arguments[0]);
  if (!path)
    return llvm::createStringError("cannot find " + launch.arguments[0] + "; install qemu-user");
  std::vector<std::string> settings = launch.environment;
  llvm::append_range(settings, environment_in(launch.directory));
  std::vector<char *> arguments = pointers_to(launch.arguments);
  std::vector<char *> environment = pointers_to(settings);

  pid_t child = fork();
  if (child == 0)
    become(path->c_str(), arguments.data(), environment.data(), launch, with_ptrace);
  if (child < 0)
    return llvm::createStringError("cannot start " + *path + ": " + std::strerror(errno));
  pid = child;
  interrupt = launch.interrupt;
  return llvm::Error::success();
}

llvm::Error Tracee::killed_by(int signal) {
  return llvm::createStringError(
      Outcome{.end = Outcome::End::signalled, .code = signal}.describe_end());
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
  if (executable.debug_info->function_at(address) && breakpoints.insert(address).second)
    add_breakpoint(address);
}

void Tracee::set_standing_breakpoints() {
  const DebugInfo &info = *executable.debug_info;
  for (const Function &function : info.functions())
    break_at(function.entry);
  // An exception lands we know not where, so we take the program back at the next line.
  bool may_unwind = llvm::is_contained(executable.imports, "__gxx_personality_v0") ||
                    executable.symbols.contains("__gxx_personality_v0");
  if (may_unwind)
    for (const LineRow &row : info.rows_in({0, UINT64_MAX}))
      break_at(row.address);
}

llvm::Error Tracee::run(Visitor visit) {
  set_standing_breakpoints();
  Motion motion = Motion::to_breakpoint;
  for (uint64_t previous_pc = 0;;) {
    if (interrupt.stop_requested())
      return llvm::createStringError("was interrupted");
    Stop stop = move(motion);
    blocks.clear();
    if (!stop)
      return stop.takeError();
    if (!*stop || !visit(**stop))
      return llvm::Error::success();

    uint64_t pc = **stop;
    const Function *function = executable.debug_info->function_at(pc);
    // Our own function may leave by a tail call, so we need a way back to its caller too.
    if (function && pc == function->entry) {
      break_at(return_address_at_entry(*executable.target));
    } else if (!function) {
      uint64_t address = return_address_at_entry(*executable.target);
      if (address - previous_pc <= max_call_bytes)
        break_at(address);
    }
    motion = function ? Motion::step : Motion::to_breakpoint;
    previous_pc = pc;
  }
}

} // namespace dwarfcov::verify
