// Numbers variables, and finds their scopes and the fragments that overlap them.
#include "passes/variables/variables.h"
#include "passes/llvm_versions.h"

#include "llvm/CodeGen/MachineInstr.h"

namespace dwarfcov {

bool Scope::meets(Step begin, Step end) const {
  auto range = std::ranges::lower_bound(ranges, begin, {}, &std::pair<Step, Step>::second);
  return range != ranges.end() && range->first < end;
}

Variables::Variables(const llvm::MachineFunction &function, const FlowGraph &graph) : graph(graph) {
  find_scopes(function, lexical_scopes);
  for (auto [step, instruction] : llvm::enumerate(graph.instructions))
    if (!instruction->isDebugInstr())
      steps[instruction] = step;
}

unsigned Variables::add_scope(llvm::LexicalScope &lexical) {
  auto [entry, is_new] = by_lexical_scope.try_emplace(&lexical, scopes.size());
  if (!is_new)
    return entry->second;
  Scope &scope = scopes.emplace_back();
  // The function's own scope also takes in code without a source line, such as the prologue.
  if (&lexical == lexical_scopes.getCurrentFunctionScope())
    scope.ranges.emplace_back(0, graph.instructions.size() - 1);
  else
    for (auto [first, last] : lexical.getRanges())
      scope.ranges.emplace_back(steps.lookup(first), steps.lookup(last));
  for (auto [first, last] : scope.ranges)
    for (NodeId node : llvm::seq_inclusive(graph.node_of_step[first], graph.node_of_step[last]))
      if (graph.nodes[node].rank != none)
        scope.last_rank = std::max(scope.last_rank, graph.nodes[node].rank);
  return entry->second;
}

Variable Variables::add(const llvm::DILocalVariable *variable, const llvm::DIExpression *expression,
                        const llvm::DILocation *location) {
  llvm::DebugVariable identity(variable, expression, location->getInlinedAt());
  auto [entry, is_new] = by_identity.try_emplace(identity, none);
  if (!is_new)
    return entry->second;
  const llvm::DILocalScope *declared_in = variable->getScope()->getNonLexicalBlockFileScope();
  llvm::LexicalScope *lexical =
      identity.getInlinedAt()
          ? lexical_scopes.findInlinedScope(declared_in, identity.getInlinedAt())
          : lexical_scopes.findLexicalScope(declared_in);
  if (!lexical)
    return none;

  Variable added = entry->second = variables.size();
  uint64_t bits = identity.getFragment() ? identity.getFragment()->SizeInBits
                                         : variable->getSizeInBits().value_or(0);
  variables.push_back({.identity = identity,
                       .location = location,
                       .bits = unsigned(std::min<uint64_t>(bits, none)),
                       .scope = add_scope(*lexical)});
  auto &siblings = fragments[llvm::DebugVariableAggregate(identity)];
  for (Variable sibling : siblings) {
    if (llvm::DIExpression::fragmentsOverlap(identity.getFragmentOrDefault(),
                                             variables[sibling].identity.getFragmentOrDefault())) {
      variables[sibling].overlapping.push_back(added);
      variables[added].overlapping.push_back(sibling);
    }
  }
  siblings.push_back(added);
  return added;
}

} // namespace dwarfcov
