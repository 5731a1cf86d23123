// A shadow is a second variable, whose records say what those of a source variable should say.
//
// We never change a record of LLVM's, since some late passes choose their code by those. To correct
// one, we give each record of its variable a twin for the shadow, and correct the twin. Passes
// carry both along. `best` reads the shadow in place of the variable, and removes it before those
// passes.
//
//   x = %a      shadow of x = %a
//   x = %b      shadow of x = %a | 448        %b has lost the bits that no instruction needs
#pragma once

#include "llvm/ADT/MapVector.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov {

bool is_shadow(const llvm::DILocalVariable *variable);
const llvm::DILocalVariable *source_variable(const llvm::DILocalVariable *variable);
llvm::DILocalVariable *shadow_of(const llvm::DILocalVariable *variable);

/// The records of an amendment stand among those of its subject, which is a variable or a shadow,
/// and count as if they were that one's. In all else an amendment is a shadow.
llvm::DILocalVariable *amendment_of(const llvm::DILocalVariable *subject);
/// Returns `variable` itself, unless it is an amendment.
const llvm::DILocalVariable *subject_of(const llvm::DILocalVariable *variable);

/// A variable with all its fragments, in one inlined copy of its function.
using VariableInstance = std::pair<const llvm::DILocalVariable *, const llvm::DILocation *>;

/// The variable that a pointer points into, in all of the pointer's scope.
struct Pointee {
  const llvm::DILocalVariable *variable;
  /// How many inlined calls further out its instance is. Inlining the function leaves that true.
  unsigned depth;
  uint64_t offset;
};

/// A shadow whose records have no value, and only carry `pointee` along.
llvm::DILocalVariable *shadow_of(const llvm::DILocalVariable *variable, Pointee pointee);
llvm::MapVector<VariableInstance, Pointee> list_pointees(const llvm::Function &function);

/// Removes the shadows from machine code, so that nothing is written for them.
void erase_shadows(llvm::MachineFunction &function);

} // namespace dwarfcov
