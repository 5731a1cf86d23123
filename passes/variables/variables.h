// The variables that a function's debug records speak of.
//
// We track each fragment of each inlined copy of a variable apart. An assignment to one fragment
// ends all that overlap it.
#pragma once

#include "passes/machine/flow_graph.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/CodeGen/LexicalScopes.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov {

using Variable = unsigned;

/// LLVM's own hash of a variable is slow enough to show in a profile of the whole compile.
struct QuickVariableHash : llvm::DenseMapInfo<llvm::DebugVariable> {
  static unsigned getHashValue(const llvm::DebugVariable &variable) {
    auto address = [](const void *node) { return reinterpret_cast<uintptr_t>(node); };
    return llvm::DenseMapInfo<uint64_t>::getHashValue(address(variable.getVariable()) +
                                                      31 * address(variable.getInlinedAt()) +
                                                      variable.getFragmentOrDefault().OffsetInBits);
  }
};
template <class Value>
using VariableMap = llvm::DenseMap<llvm::DebugVariable, Value, QuickVariableHash>;

struct VariableInfo {
  llvm::DebugVariable identity;
  const llvm::DILocation *location;
  /// The size of the fragment or else of the whole, or 0 if that is not known.
  unsigned bits = 0;
  /// The index of the variable's scope in Variables::scopes.
  unsigned scope = 0;
  llvm::SmallVector<Variable, 0> overlapping;
};

struct Scope {
  /// The runs of steps that the scope covers, in layout order, each as its first and last step.
  std::vector<std::pair<Step, Step>> ranges;
  /// The highest rank of a node in the scope.
  unsigned last_rank = 0;

  bool meets(Step begin, Step end) const;
};

class Variables {
public:
  Variables(const llvm::MachineFunction &function, const FlowGraph &graph);

  /// Returns `none` for a variable whose scope has no code, which no debugger can ever show.
  Variable add(const llvm::DILocalVariable *variable, const llvm::DIExpression *expression,
               const llvm::DILocation *location);

  const VariableInfo &operator[](Variable variable) const { return variables[variable]; }
  const Scope &scope_of(Variable variable) const { return scopes[variables[variable].scope]; }
  unsigned size() const { return variables.size(); }

private:
  unsigned add_scope(llvm::LexicalScope &lexical);

  const FlowGraph &graph;
  llvm::LexicalScopes lexical_scopes;
  llvm::DenseMap<const llvm::MachineInstr *, Step> steps;
  std::vector<VariableInfo> variables;
  std::vector<Scope> scopes;
  VariableMap<Variable> by_identity;
  VariableMap<llvm::SmallVector<Variable, 1>> fragments;
  llvm::DenseMap<const llvm::LexicalScope *, unsigned> by_lexical_scope;
};

} // namespace dwarfcov
