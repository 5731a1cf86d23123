// A frame of a stopped program, as a debugger reconstructs it: the innermost has the machine's
// registers, and each caller has those that the call frame information recovers.
#pragma once

#include "verify/debugger/machine.h"

namespace dwarfcov::verify {

class Frame {
public:
  /// Creates the innermost frame, which is valid until the machine moves on.
  Frame(Machine &machine, const Executable &executable, uint64_t pc)
      : machine(machine), executable(executable), pc(pc) {}

  /// Creates the frame of a call that returns to `pc`, as it is just when the callee starts or
  /// ends. Its registers are then the machine's, but for the stack pointer.
  Frame(Machine &machine, const Executable &executable, uint64_t pc, uint64_t stack_pointer)
      : machine(machine), executable(executable), pc(pc), stack_pointer_in_call(stack_pointer) {}

  Machine &machine;
  const Executable &executable;
  /// The program counter, which in a caller's frame is the return address.
  const uint64_t pc;

  const Target &target() const { return *executable.target; }
  bool is_caller() const { return callee || stack_pointer_in_call; }
  /// The address at which to look up locations. In a caller's frame it is inside the call.
  uint64_t lookup_address() const { return is_caller() ? pc - 1 : pc; }

  /// Like gdb, this takes a register that no callee saved to be unchanged.
  std::optional<Register> read_register(unsigned reg);
  std::optional<uint64_t> canonical_frame_address();
  /// Returns null if the caller cannot be found.
  Frame *caller();

private:
  const UnwindRow *unwind_row() const { return executable.unwind_row_at(lookup_address()); }
  std::optional<Register> register_of_caller(unsigned reg);
  std::optional<uint64_t> apply(const llvm::dwarf::UnwindLocation &rule,
                                std::optional<uint64_t> cfa);

  Frame *callee = nullptr;
  std::optional<uint64_t> stack_pointer_in_call;
  std::optional<std::unique_ptr<Frame>> known_caller;
  std::optional<std::optional<uint64_t>> known_cfa;
};

} // namespace dwarfcov::verify
