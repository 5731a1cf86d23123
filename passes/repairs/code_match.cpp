// Each instruction that is still there pairs with itself, and each pair leads to those after it.
#include "passes/repairs/code_match.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace dwarfcov {
namespace {

using Kind = CodeSnapshot::Kind;

/// How many nodes without an operation a way may cross, and how many removed operations.
constexpr unsigned most_empty_nodes = 6;
constexpr unsigned most_removed = 16;

Kind kind_of(const llvm::MachineInstr &instruction) {
  if (instruction.isDebugValueLike() || instruction.isDebugPHI())
    return Kind::record;
  if (instruction.isMetaInstruction())
    return Kind::other;
  return instruction.isBranch() && !instruction.isCall() ? Kind::branch : Kind::operation;
}

/// A path to the next operation.
struct Way {
  Step end = none;
  CodeMatch::Records records = {};
  unsigned removed = 0;
};
using Ways = llvm::SmallVector<Way, 2>;

void extend(const CodeSnapshot &code, NodeId id, Step from, Way way, unsigned depth, Ways &ways) {
  const Node &node = code.graph.nodes[id];
  for (Step step : llvm::seq(from, node.end)) {
    if (code.items[step].kind == Kind::operation) {
      way.end = step;
      return ways.push_back(std::move(way));
    }
    if (code.items[step].kind == Kind::record)
      way.records.push_back(step);
  }
  // A loop of nothing but jumps through a table would have very many ways.
  unsigned cost = depth > 0 && node.successors.size() > 2 ? most_empty_nodes / 2 : 1;
  if (depth <= most_empty_nodes)
    for (NodeId next : node.successors)
      extend(code, next, code.graph.nodes[next].begin, way, depth + cost, ways);
}

/// The step `none` stands for the function's entry.
Ways ways_after(const CodeSnapshot &code, Step step, Way start = {}) {
  Ways ways;
  extend(code, step == none ? 0 : code.graph.node_of_step[step], step + 1, std::move(start), 0,
         ways);
  return ways;
}

class Matcher {
public:
  Matcher(const CodeSnapshot &before, const CodeSnapshot &after, CodeMatch &match)
      : before(before), after(after), match(match), survivors(before.items.size(), none) {}

  void run() {
    llvm::DenseMap<const llvm::MachineInstr *, Step> old_steps(before.items.size());
    for (auto [step, instruction] : llvm::enumerate(before.graph.instructions))
      if (before.items[step].kind == Kind::operation &&
          before.graph.nodes[before.graph.node_of_step[step]].rank != none)
        old_steps[instruction] = step;
    // The memory of a deleted instruction is reused, so its address alone proves nothing.
    for (auto [step, instruction] : llvm::enumerate(after.graph.instructions)) {
      Step old = old_steps.lookup_or(instruction, none);
      if (old != none && before.items[old].digest == after.items[step].digest)
        pair(old, survivors[old] = step);
    }
    pending.emplace_back(none, none);
    while (!pending.empty()) {
      auto [old, now] = pending.pop_back_val();
      follow(old, now);
    }
  }

private:
  void pair(Step old, Step now) {
    if (llvm::is_contained(match.counterparts[now], old))
      return;
    match.counterparts[now].push_back(old);
    pending.emplace_back(old, now);
  }

  /// Whether the operation is gone from its place, given that no new way leads to its like. It may
  /// have been hoisted above the branch that follows `now`.
  bool is_removed(Step old, Step now) const {
    Step survivor = survivors[old];
    return survivor == none ||
           (now != none && survivor <= now &&
            after.graph.node_of_step[survivor] == after.graph.node_of_step[now]);
  }

  void follow(Step old, Step now) {
    auto digest_of = [&](const Way &way) { return after.items[way.end].digest; };
    Ways new_ways = ways_after(after, now);
    std::ranges::sort(new_ways, {}, digest_of);
    for (Ways old_ways = ways_after(before, old); !old_ways.empty();) {
      Way way = old_ways.pop_back_val();
      auto alike = std::ranges::equal_range(new_ways, before.items[way.end].digest, {}, digest_of);
      if (alike.empty() && ++way.removed <= most_removed && is_removed(way.end, now))
        old_ways.append(ways_after(before, way.end, way));
      auto is_itself = [&](const Way &other) { return other.end == survivors[way.end]; };
      bool has_itself = llvm::any_of(alike, is_itself);
      for (const Way &other : alike)
        if (!has_itself || is_itself(other))
          compare(way, other);
    }
  }

  void compare(const Way &old, const Way &now) {
    pair(old.end, now.end);
    if (!std::ranges::equal(old.records, now.records, [&](Step one, Step other) {
          return before.items[one].digest == after.items[other].digest;
        }))
      match.changed_ways.push_back({now.end, old.records, now.records});
  }

  const CodeSnapshot &before, &after;
  CodeMatch &match;
  /// For each old operation, its new step, or `none`.
  std::vector<Step> survivors;
  llvm::SmallVector<std::pair<Step, Step>> pending;
};

} // namespace

CodeSnapshot::CodeSnapshot(llvm::MachineFunction &function) : graph(function) {
  items.reserve(graph.instructions.size());
  for (const llvm::MachineInstr *instruction : graph.instructions) {
    const llvm::DILocation *inlined_at =
        instruction->isDebugValueLike() ? instruction->getDebugLoc()->getInlinedAt() : nullptr;
    items.push_back({kind_of(*instruction),
                     llvm::hash_combine(
                         llvm::MachineInstrExpressionTrait::getHashValue(instruction), inlined_at),
                     instruction->getDebugLoc()});
  }
}

CodeMatch::CodeMatch(const CodeSnapshot &before, const CodeSnapshot &after)
    : counterparts(after.items.size()) {
  Matcher(before, after, *this).run();
}

llvm::SmallVector<Step, 2> next_operations(const CodeSnapshot &code, Step step) {
  return llvm::map_to_vector<2>(ways_after(code, step), std::mem_fn(&Way::end));
}

} // namespace dwarfcov
