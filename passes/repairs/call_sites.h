// The values of arguments at call sites, through which a debugger resolves entry values.
//
// The assembly printer derives each from the instructions before the call, and the debugger
// evaluates it after the callee has run for a while. So it must only read what the call preserves:
//
//   lea rdi, [rbx + 4*rax]; call f    ->   rbx + 4*rax      wrong: we withdraw it
//   add edi, esi; mov ebx, edi; call f ->  nothing          we add: rbx
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/MC/MCRegister.h"

#include <memory>

namespace llvm {
class Function;
class MachineInstr;
class Pass;
} // namespace llvm

namespace dwarfcov {

struct Machine;

/// An argument of which the caller keeps a copy in a register that outlasts the call.
struct KeptArgument {
  llvm::MCRegister argument;
  llvm::MCRegister copy;
};
/// By the caller too, since another function may reuse the memory of an instruction.
using KeptArguments = llvm::DenseMap<std::pair<const llvm::Function *, const llvm::MachineInstr *>,
                                     llvm::SmallVector<KeptArgument, 2>>;

/// Withdraws the values that would be wrong, and lists those that the printer would miss.
void repair_call_sites(const Machine &machine, KeptArguments &kept);

/// A pass that has the assembly printer describe `kept`. It must run shortly before the printer.
llvm::Pass *create_kept_arguments_pass(std::shared_ptr<KeptArguments> kept);

} // namespace dwarfcov
