#include "metrics/score/instance_stops.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

void InstanceStops::find_owners(const Body &body) {
  declarations.clear();
  for (const Body::Instance &instance : body.instances)
    if (!instance.function->is_nested)
      declarations.emplace_back(instance.function->key.file.data(), instance.function->key.line);
  std::sort(declarations.begin(), declarations.end());

  owners.assign(body.stops.size(), 0);
  for (auto [index, instance] : llvm::enumerate(body.instances)) {
    const FunctionKey &function = instance.function->key;
    // Lines from here on are those of another function, whose copy may have no code at all.
    auto next = llvm::upper_bound(declarations, std::pair(function.file.data(), function.line));
    uint32_t next_line = next != declarations.end() && next->first == function.file.data()
                             ? next->second
                             : UINT32_MAX;
    auto stop = body.stops.begin();
    for (Range range : body.ranges_of(instance.scope)) {
      stop = std::partition_point(stop, body.stops.end(),
                                  [&](const Body::Stop &s) { return s.address < range.begin; });
      for (; stop != body.stops.end() && stop->address < range.end; ++stop) {
        if (stop->file != function.file.data() || stop->line < function.line ||
            (stop->line >= next_line && !stop->has_code))
          continue;
        uint32_t &owner = owners[stop - body.stops.begin()];
        if (!owner || body.instances[owner - 1].function->key.line <= function.line)
          owner = index + 1;
      }
    }
  }
}

void InstanceStops::assign(const Body &body) {
  find_owners(body);
  // A counting sort, after which starts[i] has moved from instance i - 1's start to instance i's.
  starts.assign(body.instances.size() + 2, 0);
  for (uint32_t owner : owners)
    starts[owner + 1] += owner != 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  stops.resize(starts.back());
  for (auto [stop, owner] : llvm::zip(body.stops, owners))
    if (owner)
      stops[starts[owner]++] = {stop.address, stop.line, 0};
  for (size_t instance = 0; instance < body.instances.size(); ++instance)
    if (uint32_t count = starts[instance + 1] - starts[instance]; count > 1)
      rank_lines(llvm::MutableArrayRef(stops).slice(starts[instance], count));
}

void InstanceStops::rank_lines(llvm::MutableArrayRef<Stop> own) {
  auto [first, last] = std::ranges::minmax(own, {}, &Stop::line);
  if (last.line - first.line < ranks_per_stop * own.size()) {
    for (Stop &stop : own)
      stop.rank = stop.line - first.line;
    return;
  }
  lines.clear();
  for (const Stop &stop : own)
    lines.push_back(stop.line);
  llvm::sort(lines);
  for (Stop &stop : own)
    stop.rank = llvm::lower_bound(lines, stop.line) - lines.begin();
}

} // namespace dwarfcov
