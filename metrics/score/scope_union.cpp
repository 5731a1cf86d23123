#include "metrics/score/scope_union.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {
namespace {

/// Items that are waiting for a partner with the same key, in the order in which they were added.
template <typename Key> class Waiting {
public:
  void add(const Key &key, uint32_t index) { queues[key].indexes.push_back(index); }

  std::optional<uint32_t> take(const Key &key) {
    auto found = queues.find(key);
    if (found == queues.end() || found->second.taken == found->second.indexes.size())
      return std::nullopt;
    return found->second.indexes[found->second.taken++];
  }

private:
  struct Queue {
    llvm::SmallVector<uint32_t, 1> indexes;
    uint32_t taken = 0;
  };
  llvm::DenseMap<Key, Queue> queues;
};

uint64_t start_of(const Body &body, Body::Span scope) {
  return scope.count ? body.ranges[scope.first].begin : 0;
}

Body::Span add_scope(Body &body, RangeSpan first, RangeSpan second = {}) {
  RangeSet ranges(first);
  llvm::append_range(ranges, second);
  normalize(ranges);
  Body::Span scope = {static_cast<uint32_t>(body.ranges.size()),
                      static_cast<uint32_t>(ranges.size())};
  llvm::append_range(body.ranges, ranges);
  return scope;
}

/// For each instance of `variant`, its index in `united`. The same code has the same inlined copies
/// at the same addresses, so few are ever added.
std::vector<uint32_t> unite_instances(Body &united, const Body &variant) {
  Waiting<std::pair<uint64_t, uint32_t>> waiting;
  auto key_of = [](const Body &body, const Body::Instance &instance) {
    return std::pair(start_of(body, instance.scope), instance.function->key.line);
  };
  for (auto [index, instance] : llvm::drop_begin(llvm::enumerate(united.instances)))
    waiting.add(key_of(united, instance), index);
  std::vector<uint32_t> indexes = {0};
  for (const Body::Instance &instance : llvm::drop_begin(variant.instances)) {
    indexes.push_back(waiting.take(key_of(variant, instance)).value_or(united.instances.size()));
    if (indexes.back() == united.instances.size())
      united.instances.push_back(
          {instance.function, add_scope(united, variant.ranges_of(instance.scope))});
  }
  return indexes;
}

} // namespace

Body unite_scopes(const Body &stock, const Body *variant) {
  Body united = stock;
  for (Body::Variable &variable : united.variables)
    variable.locations = {};
  united.supplies.clear();
  if (!variant)
    return united;
  united.locations = variant->locations;
  united.supplies = variant->supplies;
  std::vector<uint32_t> instances = unite_instances(united, *variant);

  // Namesakes on one line are told apart by where their scopes start, or failing that by order.
  std::vector<bool> is_taken(stock.variables.size());
  std::vector<const Body::Variable *> unmatched;
  llvm::append_range(unmatched, llvm::make_pointer_range(variant->variables));
  for (bool by_scope : {true, false}) {
    auto key_of = [&](const Body &body, const Body::Variable &variable, uint32_t instance) {
      return std::tuple(instance, variable.source->key.name, variable.source->key.line,
                        by_scope ? start_of(body, variable.scope) : 0);
    };
    Waiting<std::tuple<uint32_t, llvm::StringRef, uint32_t, uint64_t>> waiting;
    for (auto [index, variable] : llvm::enumerate(stock.variables))
      if (!is_taken[index] && !unmatched.empty())
        waiting.add(key_of(stock, variable, variable.instance), index);
    llvm::erase_if(unmatched, [&](const Body::Variable *variable) {
      std::optional<uint32_t> index =
          waiting.take(key_of(*variant, *variable, instances[variable->instance]));
      if (!index)
        return false;
      is_taken[*index] = true;
      Body::Variable &match = united.variables[*index];
      match.locations = variable->locations;
      RangeSpan own = variant->ranges_of(variable->scope), stocks = stock.ranges_of(match.scope);
      if (own != stocks)
        match.scope = add_scope(united, own, stocks);
      return true;
    });
  }
  for (const Body::Variable *variable : unmatched)
    united.variables.push_back({variable->source, instances[variable->instance],
                                add_scope(united, variant->ranges_of(variable->scope)),
                                variable->locations});
  return united;
}

} // namespace dwarfcov
