// Repairs the values of arguments at call sites, through which a debugger resolves entry values.
//
// The assembly printer derives each from the instructions before the call, and the debugger
// evaluates it after the callee has run for a while. So it must only read what the call preserves:
//
//   lea rdi, [rbx + 4*rax]; call f    ->   rbx + 4*rax      wrong: we withdraw it
//   add edi, esi; mov ebx, edi; call f ->  nothing          we add: rbx
#pragma once

#include "passes/machine/machine.h"

namespace llvm {
class AsmPrinter;
}

namespace dwarfcov {

/// An argument of which the caller keeps a copy in a register that outlasts the call.
struct KeptArgument {
  llvm::MCRegister argument;
  llvm::MCRegister copy;
};
/// The key includes the caller, since another function may reuse the memory of an instruction.
using KeptArguments = llvm::DenseMap<std::pair<const llvm::Function *, const llvm::MachineInstr *>,
                                     llvm::SmallVector<KeptArgument, 2>>;

/// Withdraws the values that would be wrong, and lists those that the printer would miss.
void repair_call_sites(const Machine &machine, KeptArguments &kept);

/// Has `printer` describe the arguments in `kept` from now on, as it comes to their functions.
void describe_kept_arguments(llvm::AsmPrinter &printer, std::shared_ptr<KeptArguments> kept);

} // namespace dwarfcov
