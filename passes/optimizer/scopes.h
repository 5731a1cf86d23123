// Tells where in the IR a debugger would list a variable.
#pragma once

#include "passes/variables/shadows.h"

#include "llvm/IR/BasicBlock.h"

namespace dwarfcov {

/// Whether `scope` is that of `variable`, or is nested in it.
inline bool is_within_scope_of(const llvm::DIScope *scope, const llvm::DILocalVariable &variable) {
  const llvm::DIScope *wanted = variable.getScope()->getNonLexicalBlockFileScope();
  for (; llvm::isa_and_nonnull<llvm::DILocalScope>(scope); scope = scope->getScope())
    if (scope == wanted)
      return true;
  return false;
}

inline bool is_in_scope(const llvm::DILocation *location, VariableInstance variable) {
  while (location && location->getInlinedAt() != variable.second)
    location = location->getInlinedAt();
  return location && is_within_scope_of(location->getScope(), *variable.first);
}

/// Goes by the first few instructions of `block`.
inline bool may_be_in_scope(const llvm::BasicBlock &block, VariableInstance variable) {
  constexpr int most_instructions = 8;
  int count = 0;
  for (const llvm::Instruction &instruction : block) {
    if (llvm::isa<llvm::PHINode>(instruction) || !instruction.getDebugLoc())
      continue;
    if (is_in_scope(instruction.getDebugLoc(), variable))
      return true;
    if (++count == most_instructions)
      break;
  }
  return count == 0;
}

} // namespace dwarfcov
