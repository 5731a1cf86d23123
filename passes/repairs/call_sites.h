// Finds the values of arguments at call sites, through which a debugger resolves entry values.
//
// LLVM derives each from the instructions before the call, and the debugger evaluates it after the
// callee has run for a while. So it must only read what the call preserves:
//
//   lea rdi, [rbx + 4*rax]; call f      ->   rbx + 4*rax      wrong: we withdraw it
//   add edi, esi; mov ebx, edi; call f  ->   nothing          we give: rbx
#pragma once

#include "passes/trackers/locator.h"

namespace dwarfcov {

struct CallArgument {
  llvm::MCRegister reg;
  /// The value is what `location` computes or, if there is a global, its address plus `offset`.
  Location location = {};
  const llvm::GlobalValue *global = nullptr;
  int64_t offset = 0;
};

struct CallDescription {
  const llvm::MachineInstr *call;
  /// LLVM is to describe these arguments, and we the others.
  llvm::SmallVector<llvm::MCRegister, 2> left_to_llvm = {};
  std::vector<CallArgument> arguments = {};
};

std::vector<CallDescription> describe_calls(const Machine &machine, const Locator &locator);

} // namespace dwarfcov
