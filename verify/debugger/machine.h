// The interface through which the debugger steps a program and reads its state. The emulators and
// the processes in run/ implement it.
#pragma once

#include "verify/debugger/executable.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallPtrSet.h"

#include <array>
#include <cstring>

namespace dwarfcov::verify {

struct Register {
  std::array<uint8_t, 16> bytes = {};
  unsigned size_bytes = 0;

  static Register of(const void *source, unsigned size_bytes) {
    Register value = {.size_bytes = size_bytes};
    std::memcpy(value.bytes.data(), source, size_bytes);
    return value;
  }
  uint64_t low_bits() const {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data(), std::min(size_bytes, 8U));
    return bits;
  }
};

class Machine {
public:
  /// Returns whether to go on.
  using Visitor = llvm::function_ref<bool(uint64_t pc)>;

  virtual ~Machine() = default;

  /// Calls `visit` before each instruction that has debug info and at which a debugger can stop,
  /// and at least before the first instruction of each stretch of other code. Ends when the visitor
  /// says so or the program exits. A crash is an error such as "was killed by signal 11".
  virtual llvm::Error run(Visitor visit) = 0;

  /// Returns `function` if it is stepped, and else null. To `run`, the rest is other code.
  const Function *if_stepped(const Function *function) const {
    return function && function->is_chosen && !released.contains(function) ? function : nullptr;
  }
  /// Lets `function` run at full speed from now on, also in the calls that have begun.
  virtual void release(const Function &function) { released.insert(&function); }

  /// If this is set, a native process that gets the signal is held there, and `run` ends well.
  int final_signal = 0;
  /// Where it is held.
  std::optional<uint64_t> crash_address;

  /// Registers and memory are accessible only while a visitor runs, or at a crash.
  virtual std::optional<Register> read_register(unsigned reg) = 0;
  virtual bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) = 0;
  virtual bool write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) = 0;

  std::optional<uint64_t> read_integer(uint64_t address, unsigned size_bytes) {
    uint64_t value = 0;
    if (size_bytes > 8 || !read_memory(address, {reinterpret_cast<uint8_t *>(&value), size_bytes}))
      return std::nullopt;
    return value;
  }

  uint64_t stack_pointer(const Target &target) {
    return read_register(target.abi.stack_pointer).value_or(Register{}).low_bits();
  }

  /// The result is meaningful only at the first instruction of a function.
  uint64_t return_address_at_entry(const Target &target) {
    if (target.abi.link_register)
      return target.code_address(
          read_register(*target.abi.link_register).value_or(Register{}).low_bits());
    return read_integer(stack_pointer(target), target.address_bytes).value_or(0);
  }

private:
  llvm::SmallPtrSet<const Function *, 8> released;
};

inline llvm::Error too_many_instructions(uint64_t limit) {
  return llvm::createStringError("does not end within " + llvm::Twine(limit) +
                                 " instructions; if it should, raise --max-instructions");
}

} // namespace dwarfcov::verify
