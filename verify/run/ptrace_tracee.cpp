// Runs x86-64 and x86 programs on an x86-64 host, under ptrace.
#include "verify/run/tracee.h"

#ifdef __x86_64__

#include <csignal>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

namespace dwarfcov::verify {
namespace {

constexpr uint8_t int3 = 0xcc;

using Slot = unsigned long long user_regs_struct::*;
using Regs = user_regs_struct;
constexpr Slot x86_64_slots[] = {&Regs::rax, &Regs::rdx, &Regs::rcx, &Regs::rbx, &Regs::rsi,
                                 &Regs::rdi, &Regs::rbp, &Regs::rsp, &Regs::r8,  &Regs::r9,
                                 &Regs::r10, &Regs::r11, &Regs::r12, &Regs::r13, &Regs::r14,
                                 &Regs::r15, &Regs::rip};
constexpr Slot x86_slots[] = {&Regs::rax, &Regs::rcx, &Regs::rdx, &Regs::rbx, &Regs::rsp,
                              &Regs::rbp, &Regs::rsi, &Regs::rdi, &Regs::rip};

class PtraceTracee : public Tracee {
public:
  explicit PtraceTracee(const Executable &executable) : Tracee(executable) {}

  llvm::Error start(const Invocation &invocation, const std::string &input) {
    if (llvm::Error error = spawn(invocation, input, true))
      return error;
    if (!WIFSTOPPED(wait()))
      return llvm::createStringError("cannot trace a program; this system may forbid ptrace");
    ptrace(PTRACE_SETOPTIONS, pid, nullptr, PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC);
    return llvm::Error::success();
  }

  std::optional<Register> read_register(unsigned reg) override {
    const RegisterBank *bank = executable.target->abi.bank_of(reg);
    if (!bank)
      return std::nullopt;
    if (bank->size_bytes <= 8) {
      Slot slot = executable.target->address_bytes == 8 ? x86_64_slots[reg] : x86_slots[reg];
      return Register::of(&(general.*slot), bank->size_bytes);
    }
    if (!floating)
      ptrace(PTRACE_GETFPREGS, pid, nullptr, &floating.emplace());
    const unsigned *words = bank->size_bytes == 16 ? floating->xmm_space : floating->st_space;
    return Register::of(words + (reg - bank->first) * 4, bank->size_bytes);
  }

private:
  struct Breakpoint {
    uint8_t original = 0;
    bool is_armed = false;
  };

  int wait() {
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    if (!WIFSTOPPED(status))
      pid = 0;
    return status;
  }

  uint8_t exchange_code(uint64_t address, uint8_t byte) {
    uint64_t aligned = address & ~uint64_t{7};
    auto word =
        std::bit_cast<std::array<uint8_t, 8>>(ptrace(PTRACE_PEEKTEXT, pid, aligned, nullptr));
    uint8_t old = std::exchange(word[address - aligned], byte);
    ptrace(PTRACE_POKETEXT, pid, aligned, std::bit_cast<long>(word));
    return old;
  }

  void add_breakpoint(uint64_t address) override {
    traps[address] = {};
    disarmed.push_back(address);
  }

  void remove_breakpoint(uint64_t address) override {
    if (Breakpoint trap = traps.extract(address).mapped(); trap.is_armed)
      exchange_code(address, trap.original);
    std::erase(disarmed, address);
  }

  /// A breakpoint that we step over stays disarmed until the program next runs freely.
  void prepare(ResumeMode mode) {
    if (mode == ResumeMode::to_breakpoint) {
      for (uint64_t address : std::exchange(disarmed, {}))
        traps[address] = {exchange_code(address, int3), true};
    } else if (auto trap = traps.find(general.rip); trap != traps.end() && trap->second.is_armed) {
      exchange_code(trap->first, trap->second.original);
      trap->second.is_armed = false;
      disarmed.push_back(trap->first);
    }
  }

  Stop resume(ResumeMode mode) override {
    prepare(mode);
    floating.reset();
    for (int signal = 0;;) {
      ptrace(mode == ResumeMode::step ? PTRACE_SINGLESTEP : PTRACE_CONT, pid, nullptr, signal);
      int status = wait();
      if (WIFEXITED(status))
        return std::nullopt;
      if (WIFSIGNALED(status))
        return llvm::createStringError(
            Outcome{.end = Outcome::End::signalled, .code = WTERMSIG(status)}.describe_end());
      if (status >> 16 == PTRACE_EVENT_EXEC)
        return std::nullopt;
      signal = WSTOPSIG(status);
      if (signal != SIGTRAP && signal != final_signal)
        continue;
      ptrace(PTRACE_GETREGS, pid, nullptr, &general);
      if (signal == final_signal) {
        crash_address = general.rip;
        return std::nullopt;
      }
      if (mode == ResumeMode::step)
        return general.rip;
      if (traps.contains(general.rip - 1)) {
        --general.rip;
        ptrace(PTRACE_SETREGS, pid, nullptr, &general);
        return general.rip;
      }
    }
  }

  user_regs_struct general = {};
  std::optional<user_fpregs_struct> floating;
  std::unordered_map<uint64_t, Breakpoint> traps;
  std::vector<uint64_t> disarmed;
};

} // namespace

llvm::Expected<std::unique_ptr<Machine>> start_under_ptrace(const Executable &executable,
                                                            const Invocation &invocation,
                                                            const std::string &input) {
  auto tracee = std::make_unique<PtraceTracee>(executable);
  if (llvm::Error error = tracee->start(invocation, input))
    return error;
  return tracee;
}

} // namespace dwarfcov::verify

#endif
