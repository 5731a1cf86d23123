// A process under our control, natively through ptrace or in qemu-user through its gdb stub.
//
// We step through the chosen functions. Everything else, such as the C library, runs at
// full speed until it comes back: by returning, by calling one of our functions, or by unwinding.
#pragma once

#include "support/process.h"
#include "verify/debugger/machine.h"

#include <sched.h>
#include <set>
#include <sys/types.h>

namespace dwarfcov::verify {

/// Returns the words that go before a program's path to run it: none, or qemu-user and its options.
std::vector<std::string> runner_command(const Executable &executable);

/// Fails if the program needs qemu-user, and that is not installed.
llvm::Error check_runner_exists(const Executable &executable);

/// Starts the program with the file `input`, if any, as its standard input, and drops its output.
/// The invocation's timeout does not apply. The executable must outlive the machine.
llvm::Expected<std::unique_ptr<Machine>> start_process(const Executable &executable,
                                                       const Invocation &invocation,
                                                       const std::string &input = "");

class Tracee : public Machine {
public:
  ~Tracee() override;

  llvm::Error run(Visitor visit) override;
  void release(const Function &function) override;
  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override;
  bool write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) override;

protected:
  enum class ResumeMode { step, to_breakpoint };
  /// The new program counter, or nothing if the program exited.
  using Stop = llvm::Expected<std::optional<uint64_t>>;

  explicit Tracee(const Executable &executable);

  llvm::Error spawn(const Invocation &invocation, const std::string &input, bool with_ptrace);
  virtual Stop resume(ResumeMode mode) = 0;
  virtual void add_breakpoint(uint64_t address) = 0;
  virtual void remove_breakpoint(uint64_t address) = 0;

  const Executable &executable;
  /// This is 0 once the process is reaped.
  pid_t pid = 0;
  /// Where the program's address 0 is in the process.
  uint64_t memory_base = 0;

private:
  static constexpr uint64_t block_bytes = 1024;

  void break_at(uint64_t address);
  void set_initial_breakpoints();

  std::stop_token interrupt;
  cpu_set_t original_affinity = {};
  std::set<uint64_t> breakpoints;
  /// Caches the memory that was read since the program last ran.
  std::map<uint64_t, std::array<uint8_t, block_bytes>> blocks;
};

/// These are the two ways between which start_process chooses.
llvm::Expected<std::unique_ptr<Machine>> start_under_ptrace(const Executable &executable,
                                                            const Invocation &invocation,
                                                            const std::string &input);
llvm::Expected<std::unique_ptr<Machine>>
start_in_qemu(const Executable &executable, const Invocation &invocation, const std::string &input);

} // namespace dwarfcov::verify
