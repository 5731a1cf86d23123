// Follows the calls and returns of a program that is stepped, by its stack pointer alone. Call
// frame information cannot do this, because some compilers leave it wrong in epilogues.
#pragma once

#include "verify/debugger/machine.h"

namespace dwarfcov::verify {

/// One call of a function that has debug info.
struct Activation {
  const Function *function = nullptr;
  uint64_t entry_stack_pointer = 0;
  uint64_t return_address = 0;
};

/// `Call` derives from Activation, and adds what the user of this class keeps for each call.
template <typename Call> class CallStack {
public:
  CallStack(Machine &machine, const Executable &executable)
      : machine(machine), executable(executable) {}

  /// The calls in progress, outermost first.
  std::vector<Call> calls;

  /// Must be called at every stop. Passes each call that is over to `end`, with whether it
  /// returned, as opposed to making a tail call or being unwound. Returns the call that runs at
  /// `pc`, if any.
  Call *advance(uint64_t pc, llvm::function_ref<void(Call &, bool returned)> end) {
    const Function *function = machine.if_stepped(executable.debug_info->function_at(pc));
    uint64_t stack_pointer = machine.stack_pointer(*executable.target);
    bool at_entry = function && pc == function->entry;
    for (; !calls.empty(); calls.pop_back()) {
      Call &call = calls.back();
      bool returned = pc == call.return_address;
      if (stack_pointer < call.entry_stack_pointer ||
          (stack_pointer == call.entry_stack_pointer && function == call.function && !at_entry &&
           !returned))
        break;
      end(call, returned);
    }
    if (!function)
      return nullptr;
    if (at_entry || calls.empty() || calls.back().function != function)
      static_cast<Activation &>(calls.emplace_back()) = {
          function, stack_pointer,
          at_entry ? machine.return_address_at_entry(*executable.target) : 0};
    return &calls.back();
  }

  /// Has the machine release `function`, and passes its calls, whose ends we will not see, to
  /// `drop`.
  void release(const Function &function, llvm::function_ref<void(Call &)> drop) {
    machine.release(function);
    for (Call &call : calls)
      if (call.function == &function)
        drop(call);
    std::erase_if(calls, [&](const Call &call) { return call.function == &function; });
  }

private:
  Machine &machine;
  const Executable &executable;
};

} // namespace dwarfcov::verify
