// Finds the garbage that a backtrace shows of a frame while one of its calls runs.
//
// A callee cannot change a variable that is in a register. So if a register that the location names
// is different when the callee ends than when it started, and so is the value, that value is wrong.
// This needs no reference, and so holds for pointers too.
#pragma once

#include "verify/judge/observation.h"

namespace dwarfcov::verify {

/// The machine as a debugger unwinds it to a caller: the registers that callees must preserve are
/// those of the call, and all else is as it is now.
class UnwoundMachine : public Machine {
public:
  /// Saves those registers, so the call must just have started.
  UnwoundMachine(Machine &machine, const Abi &abi);
  /// Takes the registers that differ from the machine's.
  UnwoundMachine(Machine &machine, std::map<unsigned, std::optional<Register>> preserved)
      : machine(machine), preserved(std::move(preserved)) {}

  llvm::Error run(Visitor visit) override { return machine.run(visit); }
  std::optional<Register> read_register(unsigned reg) override;
  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override {
    return machine.read_memory(address, bytes);
  }
  bool write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) override {
    return machine.write_memory(address, bytes);
  }

private:
  Machine &machine;
  std::map<unsigned, std::optional<Register>> preserved;
};

class CallWatch {
public:
  /// `observations` are those of the caller's `frame` when the callee starts.
  CallWatch(Frame &frame, std::vector<Observation> observations);

  /// The field that shows garbage in `view`, which is that of `variant` in the observation at
  /// `index`, when the callee ends.
  std::optional<unsigned> find_garbage(Frame &frame, size_t index, size_t variant,
                                       const Observation::View &view) const;
  /// What that field showed when the callee started.
  std::string describe_before(size_t index, size_t variant, unsigned field) const;

  uint64_t return_address;
  uint64_t stack_pointer;

private:
  std::vector<Observation> before;
  std::map<unsigned, std::optional<Register>> scratch_registers;
};

} // namespace dwarfcov::verify
