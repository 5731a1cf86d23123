// Predicts the line table's statement marks, and groups stops and records by instance.
#include "passes/audit/instances.h"

namespace dwarfcov {
namespace {

/// With key instructions, the line table marks each call, and of each source atom the last
/// instruction of the best rank in each block. The mark goes to the start of that instruction's
/// run of one line. Without them, every such run is marked.
std::vector<uint32_t> find_stops(const Snapshot &snapshot, bool uses_keys) {
  struct Candidate {
    uint32_t position;
    uint32_t atom;
    uint8_t rank;
  };
  struct Atom {
    uint8_t best_rank;
    uint32_t last_candidate;
  };
  std::vector<Candidate> candidates;
  std::vector<Atom> atoms = {{}}; // The first is for what is always marked.
  llvm::DenseMap<std::pair<const llvm::Metadata *, uint64_t>, uint32_t> atom_numbers(
      snapshot.instructions.size() / 2);

  const Snapshot::Instruction *start = nullptr;
  uint64_t start_group = 0;
  for (const Snapshot::Instruction &instruction : snapshot.instructions) {
    const llvm::DILocation *source = instruction.source;
    if (!source || source->getLine() == 0)
      continue;
    uint64_t group = uses_keys && source->getAtomRank() != 0 ? source->getAtomGroup() : 0;
    if (!start || start->block != instruction.block ||
        start->source->getLine() != source->getLine() ||
        (group != 0 && start_group != 0 && group != start_group && !instruction.is_call)) {
      start = &instruction;
      start_group = 0;
    }
    uint32_t position = start - snapshot.instructions.data();
    if (uses_keys ? instruction.is_call : start == &instruction)
      candidates.push_back({position, 0, 0});
    if (uses_keys && instruction.is_call)
      start = nullptr;
    if (group == 0)
      continue;
    start_group = group;
    uint8_t rank = source->getAtomRank();
    auto [number, is_new] =
        atom_numbers.try_emplace({source->getRawInlinedAt(), group}, atoms.size());
    if (is_new)
      atoms.push_back({rank, 0});
    Atom &atom = atoms[number->second];
    if (rank > atom.best_rank)
      continue;
    if (!is_new &&
        snapshot.instructions[candidates[atom.last_candidate].position].block == instruction.block)
      candidates[atom.last_candidate].rank = UINT8_MAX;
    atom = {rank, static_cast<uint32_t>(candidates.size())};
    candidates.push_back({position, number->second, rank});
  }

  std::vector<uint32_t> stops;
  for (const Candidate &candidate : candidates)
    if (candidate.rank == atoms[candidate.atom].best_rank &&
        (stops.empty() || stops.back() != candidate.position))
      stops.push_back(candidate.position);
  return stops;
}

} // namespace

std::vector<Instance> split_into_instances(const Snapshot &snapshot,
                                           const llvm::DISubprogram &outermost) {
  std::vector<Instance> instances;
  llvm::DenseMap<std::pair<const void *, const void *>, uint32_t> by_function, by_scope;
  auto instance_of = [&](const llvm::DILocalScope *scope,
                         const llvm::DILocation *at) -> Instance & {
    auto [known, is_new] = by_scope.try_emplace({scope, at});
    if (is_new) {
      const llvm::DISubprogram *subprogram = scope->getSubprogram();
      known->second = by_function.try_emplace({subprogram, at}, instances.size()).first->second;
      if (known->second == instances.size())
        instances.push_back({.subprogram = subprogram, .inlined_at = at});
    }
    return instances[known->second];
  };

  // The function's first address stands for its opening line, and so does the prologue.
  instance_of(&outermost, nullptr).stops.push_back({0, 0, outermost.getScopeLine(), &outermost});
  std::vector<uint32_t> stops = find_stops(snapshot, outermost.getKeyInstructionsEnabled());
  auto next = stops.begin();
  for (uint32_t position = 0; position < snapshot.instructions.size(); ++position) {
    auto [source, block, is_call, is_tail_call] = snapshot.instructions[position];
    auto add_stop = [&](const llvm::DILocation &at, uint32_t mark) {
      instance_of(at.getScope(), at.getInlinedAt())
          .stops.push_back({position, block, at.getLine() | mark, at.getScope()});
    };
    for (; next != stops.end() && *next == position; ++next)
      add_stop(*source, 0);
    // A backtrace has a frame for each function that the call is inlined into.
    if (is_call && !is_tail_call)
      for (const llvm::DILocation *at = source; at; at = at->getInlinedAt())
        if (at->getLine() != 0)
          add_stop(*at, in_call);
  }
  for (const Snapshot::Record &record : snapshot.records)
    instance_of(record.variable->getScope(), record.inlined_at).records.push_back(&record);
  return instances;
}

} // namespace dwarfcov
