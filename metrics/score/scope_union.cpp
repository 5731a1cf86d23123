#include "metrics/score/scope_union.h"

#include "metrics/model/pairing.h"

namespace dwarfcov {
namespace {

uint64_t start_of(const Body &body, Body::Span scope) {
  return scope.count ? body.ranges[scope.first].begin : 0;
}

Body::Span add_scope(Body &body, RangeSpan first, RangeSpan second = {}) {
  RangeSet ranges(first);
  llvm::append_range(ranges, second);
  normalize(ranges);
  llvm::append_range(body.ranges, ranges);
  return Body::span_from(body.ranges.size() - ranges.size(), body.ranges);
}

/// Returns the index in `united` of each instance of `variant`. The same code has the same inlined
/// copies at the same addresses, so few are ever added.
std::vector<uint32_t> unite_instances(Body &united, const Body &variant) {
  Pairing<Body::Instance> inlined(llvm::ArrayRef(united.instances).drop_front(),
                                  llvm::ArrayRef(variant.instances).drop_front());
  inlined.pair_by([&](const Body::Instance &instance, bool is_variant) {
    return std::pair(start_of(is_variant ? variant : united, instance.scope),
                     instance.function->key.line);
  });
  std::vector<uint32_t> indexes(variant.instances.size());
  for (auto [stocks, own] : inlined.pairs)
    indexes[own - variant.instances.data()] = stocks - united.instances.data();
  llvm::sort(inlined.head);
  for (const Body::Instance *own : inlined.head) {
    indexes[own - variant.instances.data()] = united.instances.size();
    united.instances.push_back({own->function, add_scope(united, variant.ranges_of(own->scope))});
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

  // Variables with one name and line are told apart by where their scopes start, or else by order.
  Pairing<Body::Variable> variables(stock.variables, variant->variables);
  for (bool by_scope : {true, false})
    variables.pair_by([&](const Body::Variable &variable, bool is_variant) {
      return std::tuple(is_variant ? instances[variable.instance] : variable.instance,
                        variable.source->key.line, variable.source->key.name,
                        by_scope ? start_of(is_variant ? *variant : stock, variable.scope) : 0);
    });
  for (auto [stocks, own] : variables.pairs) {
    Body::Variable &match = united.variables[stocks - stock.variables.data()];
    match.locations = own->locations;
    if (RangeSpan scope = variant->ranges_of(own->scope); scope != stock.ranges_of(stocks->scope))
      match.scope = add_scope(united, scope, stock.ranges_of(stocks->scope));
  }
  for (const Body::Variable *variable : variables.head)
    united.variables.push_back({variable->source, instances[variable->instance],
                                add_scope(united, variant->ranges_of(variable->scope)),
                                variable->locations});
  return united;
}

} // namespace dwarfcov
