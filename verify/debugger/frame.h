// A frame of a stopped program, as a debugger reconstructs it: the innermost has the machine's
// registers, and each caller has those that the call frame information recovers.
#pragma once

#include "verify/debugger/machine.h"

namespace dwarfcov::verify {

class Frame {
public:
  /// The innermost frame. It is valid until the machine moves on.
  Frame(Machine &machine, const Executable &executable, uint64_t pc)
      : machine(machine), executable(executable), pc(pc) {}

  Machine &machine;
  const Executable &executable;
  /// For a caller, the return address.
  const uint64_t pc;

  const Target &target() const { return *executable.target; }
  bool is_caller() const { return callee != nullptr; }
  /// Where to look up locations: for a caller, inside the call.
  uint64_t lookup_address() const { return is_caller() ? pc - 1 : pc; }

  /// Like gdb, takes a register that no callee saved to be unchanged.
  std::optional<Register> read_register(unsigned reg);
  std::optional<uint64_t> canonical_frame_address();
  /// Null if it cannot be found.
  Frame *caller();

private:
  std::optional<Register> register_of_caller(unsigned reg);
  std::optional<uint64_t> apply(const UnwindRule &rule, std::optional<uint64_t> cfa);

  Frame *callee = nullptr;
  std::optional<std::unique_ptr<Frame>> known_caller;
  std::optional<std::optional<uint64_t>> known_cfa;
};

} // namespace dwarfcov::verify
