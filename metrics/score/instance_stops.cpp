#include "metrics/score/instance_stops.h"

#include "metrics/model/search.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

void InstanceStops::find_next_lines(const Body &body, llvm::ArrayRef<uint32_t> functions) {
  for (const Declared &function : declared)
    next_lines[function.function] = 0;
  declared.clear();
  for (auto [instance, function] : llvm::zip(body.instances, functions))
    if (std::exchange(next_lines[function], UINT32_MAX) == 0)
      declared.push_back({instance.function->key.file.begin(), instance.function->key.line,
                          function, instance.function->is_nested});
  std::ranges::sort(declared, std::greater(), [](const Declared &function) {
    return __uint128_t{reinterpret_cast<uintptr_t>(function.file)} << 64 | function.line;
  });
  // From the last line of each file upwards. `nearest` is the last line that counts so far.
  const Declared *previous = nullptr;
  uint32_t next = UINT32_MAX, nearest = UINT32_MAX;
  for (const Declared &function : declared) {
    if (previous && previous->file != function.file)
      next = nearest = UINT32_MAX;
    if (function.line < nearest)
      next = nearest;
    next_lines[function.function] = next;
    if (!function.is_nested)
      nearest = function.line;
    previous = &function;
  }
}

void InstanceStops::find_owners(const Body &body, llvm::ArrayRef<uint32_t> functions) {
  owners.assign(body.stops.size(), 0);
  llvm::ArrayRef<Body::Stop> all = body.stops;
  for (auto [index, instance] : llvm::enumerate(body.instances)) {
    const char *file = instance.function->key.file.data();
    uint32_t line = instance.function->key.line;
    // Lines from here on are those of another function, whose copy may have no code at all.
    uint32_t next_line = next_lines[functions[index]];
    uint64_t claim = uint64_t{line} << 32 | (index + 1);
    size_t at = 0;
    for (Range range : body.ranges_of(instance.scope)) {
      at += count_before(all.drop_front(at),
                         [&](const Body::Stop &stop) { return stop.address < range.begin; });
      for (; at < all.size() && all[at].address < range.end; ++at) {
        const Body::Stop &stop = all[at];
        // Each test is a toss-up, so they are combined as numbers.
        uint64_t fits = uint64_t{stop.file == file} & uint64_t{stop.line >= line} &
                        (uint64_t{stop.line < next_line} | uint64_t{stop.has_code});
        owners[at] = std::max(owners[at], claim & -fits);
      }
    }
  }
}

void InstanceStops::assign(const Body &body, llvm::ArrayRef<uint32_t> functions,
                           size_t function_count) {
  next_lines.resize(std::max(next_lines.size(), function_count));
  find_next_lines(body, functions);
  find_owners(body, functions);
  // A counting sort, after which starts[i] has moved from instance i - 1's start to instance i's.
  starts.assign(body.instances.size() + 2, 0);
  for (uint64_t owner : owners)
    starts[static_cast<uint32_t>(owner) + 1] += owner != 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  stops.resize(starts.back());
  for (auto [stop, owner] : llvm::zip(body.stops, owners))
    if (owner)
      stops[starts[static_cast<uint32_t>(owner)]++] = {stop.address, stop.line, 0};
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
