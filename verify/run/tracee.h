// A process under our control, natively through ptrace or in qemu-user through its gdb stub.
//
// We step through the code that has debug info. Everything else, such as the C library, runs at
// full speed until it comes back: by returning, by calling one of our functions, or by unwinding.
#pragma once

#include "verify/debugger/machine.h"

#include <sched.h>
#include <set>
#include <stop_token>
#include <sys/types.h>

namespace dwarfcov::verify {

struct Launch {
  /// The first is the path of the program.
  std::vector<std::string> arguments;
  std::stop_token interrupt;
  /// NAME=VALUE entries to add to our own environment.
  std::vector<std::string> environment = {};
  /// The file for its standard input, if it has any.
  std::string input = {};
  /// Where it runs. Empty for our own working directory.
  std::string directory = {};
};

bool runs_natively(const Executable &executable);
/// What goes before a program's path to run it: nothing, or qemu-user and its options.
std::vector<std::string> runner_command(const Executable &executable);

/// Our own environment, for a program that runs in `directory`.
std::vector<std::string> environment_in(const std::string &directory);

/// The program's output is dropped. The executable must outlive the machine.
llvm::Expected<std::unique_ptr<Machine>> start_process(const Executable &executable, Launch launch);

class Tracee : public Machine {
public:
  ~Tracee() override;

  llvm::Error run(Visitor visit) override;
  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override;
  bool write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) override;

protected:
  enum class Motion { step, to_breakpoint };
  /// The new program counter, or nothing if the program exited.
  using Stop = llvm::Expected<std::optional<uint64_t>>;

  explicit Tracee(const Executable &executable);

  llvm::Error spawn(const Launch &launch, bool with_ptrace);
  static llvm::Error killed_by(int signal);
  virtual Stop move(Motion motion) = 0;
  virtual void add_breakpoint(uint64_t address) = 0;

  const Executable &executable;
  /// 0 once it is reaped.
  pid_t pid = 0;
  /// Where the program's address 0 is in the process.
  uint64_t memory_base = 0;

private:
  static constexpr uint64_t block_bytes = 1024;

  void break_at(uint64_t address);
  void set_standing_breakpoints();

  std::stop_token interrupt;
  cpu_set_t usual_cores = {};
  std::set<uint64_t> breakpoints;
  /// The memory that was read since the last move.
  std::map<uint64_t, std::array<uint8_t, block_bytes>> blocks;
};

llvm::Expected<std::unique_ptr<Machine>> start_native(const Executable &executable,
                                                      const Launch &launch);
llvm::Expected<std::unique_ptr<Machine>> start_in_qemu(const Executable &executable, Launch launch);

} // namespace dwarfcov::verify
