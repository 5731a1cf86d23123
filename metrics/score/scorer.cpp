#include "metrics/score/scorer.h"

#include "metrics/model/search.h"

#include "llvm/ADT/STLExtras.h"

#include <queue>

namespace dwarfcov {
namespace {

using Location = Body::Location;

/// Rows take ten times the memory of the builder's, so a large unit is passed on in parts.
constexpr size_t max_rows = 1 << 14, max_lines_in_rows = 1 << 16;

uint64_t address_of(uint64_t call) { return call; }
uint64_t address_of(const InstanceStops::Stop &stop) { return stop.address; }

/// Removes from the front of `items` those below `address`, and returns how many they were.
template <typename Item>
[[gnu::always_inline]] inline size_t drop_below(llvm::ArrayRef<Item> &items, uint64_t address) {
  auto is_below = [&](const Item &item) { return address_of(item) < address; };
  if (items.empty() || !is_below(items.front()))
    return 0;
  // Most segments hold only a few items, so the search widens from the front.
  size_t count = 1, reach = 1;
  for (; count + reach <= items.size() && is_below(items[count + reach - 1]); reach *= 2)
    count += reach;
  while (reach /= 2)
    count += count + reach <= items.size() && is_below(items[count + reach - 1]) ? reach : 0;
  items = items.drop_front(count);
  return count;
}

/// Where locations overlap, a debugger takes the one that is listed first.
[[gnu::noinline]] void remove_overlaps(llvm::ArrayRef<Location> listed,
                                       std::vector<Location> &result) {
  llvm::SmallVector<const Location *, 32> waiting(llvm::make_pointer_range(listed));
  llvm::sort(waiting,
             [](const Location *a, const Location *b) { return a->range.begin > b->range.begin; });
  std::priority_queue<const Location *, llvm::SmallVector<const Location *, 8>, std::greater<>>
      open;
  result.clear();
  for (uint64_t at = 0; !waiting.empty() || !open.empty();) {
    if (open.empty())
      at = waiting.back()->range.begin;
    while (!waiting.empty() && waiting.back()->range.begin <= at)
      open.push(waiting.pop_back_val());
    uint64_t end =
        std::min(open.top()->range.end, waiting.empty() ? UINT64_MAX : waiting.back()->range.begin);
    if (at < end)
      result.emplace_back(*open.top()).range = {std::exchange(at, end), end};
    while (!open.empty() && open.top()->range.end <= at)
      open.pop();
  }
}

} // namespace

void Scorer::score(const Body &body) {
  if (body.group != group || row_count > max_rows || lines_in_rows > max_lines_in_rows)
    flush_rows();
  group = body.group;
  if (!group.empty())
    builder.add_group_code(group, size_bytes(body.code()));
  for (const Supply &supply : body.supplies) {
    if (supply.condition.registers || supply.arguments.function >= UINT64_MAX - 1)
      supplies.push_back(supply);
    else
      supplied_registers[supply.arguments.function] |= supply.arguments.registers;
  }
  // A function without variables is kept too, so that a comparison can tell that it lost them.
  instance_functions.clear();
  for (const Body::Instance &instance : body.instances)
    instance_functions.push_back(index_of(*instance.function));

  instance_stops.assign(body, instance_functions, functions.size());
  plain_lines.reserve(instance_stops.rank_limit());
  needing_lines.reserve(instance_stops.rank_limit());
  limit_line_work(body);
  for (const Body::Variable &variable : body.variables)
    score_variable(body, variable);
}

void Scorer::limit_line_work(const Body &body) {
  steps_left.assign(body.instances.size(), 0);
  if (std::min(body.variables.size(), body.stops.size()) <= max_steps_per_item)
    return;
  for (auto [instance, spare] : llvm::enumerate(steps_left))
    spare = max_steps_per_item * instance_stops.of(instance).size();
  for (const Body::Variable &variable : body.variables) {
    llvm::ArrayRef<InstanceStops::Stop> stops = instance_stops.of(variable.instance);
    steps_left[variable.instance] += max_steps_per_item;
    for (Range range : body.ranges_of(variable.scope)) {
      drop_below(stops, range.begin);
      steps_left[variable.instance] -= drop_below(stops, range.end);
    }
  }
}

void Scorer::score_variable(const Body &body, const Body::Variable &variable) {
  const SourceVariable &source = *variable.source;
  uint32_t plain_row = row_of(source);
  ++rows[plain_row].sums.counts[Counts::instances];
  llvm::ArrayRef<uint32_t> unassigned = rows[plain_row].unassigned_lines;
  uint32_t declaration_line = source.key.is_parameter ? 0 : source.key.line;

  llvm::ArrayRef<InstanceStops::Stop> stops = instance_stops.of(variable.instance);
  if (steps_left[variable.instance] < 0) {
    ++rows[plain_row].sums.counts[Counts::without_lines];
    stops = {};
  }
  RangeSpan scope = body.ranges_of(variable.scope);
  if (scope.empty())
    return;
  llvm::ArrayRef<uint64_t> calls = body.calls;
  calls = calls.drop_front(count_before(calls, [&](uint64_t at) { return at < scope[0].begin; }));
  uint32_t needing_row = plain_row;
  auto count_segment = [&](Range segment, const Location &location) {
    if (location.needs && location.needs != rows[needing_row].sums.need.registers) {
      needing_lines.move_to(rows[needing_row].sums.lines);
      needing_row = row_of(source, {body.callee_hash, location.needs});
    }
    bool available = is_available(location.place.kind());
    VariableSums &sums = rows[location.needs ? needing_row : plain_row].sums;
    LineSums &lines = location.needs ? needing_lines : plain_lines;
    sums.counts.add({.bytes = segment.end - segment.begin,
                     .calls = drop_below(calls, segment.end),
                     .kind = location.place.kind(),
                     .survives_calls = location.survives_calls()});
    const InstanceStops::Stop *stop = stops.begin();
    for (Place place = location.place; stop != stops.end() && stop->address < segment.end; ++stop)
      if (stop->line > declaration_line &&
          (unassigned.empty() || !llvm::binary_search(unassigned, stop->line)))
        lines.add(stop->rank, {stop->line, available, !available, place});
    stops = {stop, stops.end()};
  };

  llvm::ArrayRef<Location> locations = body.locations_of(variable);
  auto is_misplaced = [](const Location &a, const Location &b) {
    return b.range.begin < a.range.end;
  };
  if (std::ranges::adjacent_find(locations, is_misplaced) != locations.end()) {
    remove_overlaps(locations, reordered);
    locations = reordered;
  }
  const Location *next = locations.begin();
  for (Range range : scope) {
    drop_below(calls, range.begin);
    drop_below(stops, range.begin);
    for (uint64_t at = range.begin; at < range.end;) {
      while (next != locations.end() && next->range.end <= at)
        ++next;
      bool is_covered = next != locations.end() && next->range.begin <= at;
      uint64_t end = next == locations.end() ? range.end
                     : is_covered            ? std::min(range.end, next->range.end)
                                             : std::min(range.end, next->range.begin);
      count_segment({std::exchange(at, end), end}, is_covered ? *next : Location());
    }
  }
  LineList &lines = rows[plain_row].sums.lines;
  size_t known = lines.size();
  plain_lines.move_to(lines);
  lines_in_rows += lines.size() - known;
  needing_lines.move_to(rows[needing_row].sums.lines);
}

uint32_t Scorer::index_of(const SourceFunction &function) {
  uint32_t &index = function.scorer_index;
  if (index >= functions.size() || functions[index].source != &function) {
    index = functions.size();
    functions.push_back({&function});
  }
  return index;
}

uint32_t Scorer::add_row(const SourceVariable &variable, Arguments need) {
  if (row_count == rows.size())
    rows.emplace_back();
  Row &row = rows[row_count];
  row.sums.key = variable.key;
  row.sums.need = need;
  row.sums.counts = {};
  row.sums.lines.clear();
  row.unassigned_lines = assigned.unassigned(variable);
  row.source = need.registers ? nullptr : &variable;
  uint32_t function = index_of(*variable.function);
  row.next = std::exchange(functions[function].first_row, row_count);
  return row_count++;
}

uint32_t Scorer::row_of(const SourceVariable &variable) {
  uint32_t &row = variable.scorer_index;
  if (row >= row_count || rows[row].source != &variable)
    row = add_row(variable, {});
  return row;
}

uint32_t Scorer::row_of(const SourceVariable &variable, Arguments need) {
  auto [known, is_new] =
      needing_rows.try_emplace({&variable, need.function, need.registers}, row_count);
  return is_new ? add_row(variable, need) : known->second;
}

void Scorer::flush_rows() {
  flushed_functions.clear();
  flushed_variables.resize(row_count);
  const VariableSums **next = flushed_variables.data();
  for (auto [function, first] : functions) {
    const VariableSums **start = next;
    for (uint32_t row = first; row != no_row; row = rows[row].next)
      *next++ = &rows[row].sums;
    flushed_functions.push_back({function->key, {start, next}});
  }
  builder.add_functions(group, flushed_functions);
  row_count = 0;
  lines_in_rows = 0;
  functions.clear();
  needing_rows.clear();
}

void Scorer::flush() {
  flush_rows();
  for (auto [function, registers] : supplied_registers)
    supplies.push_back({.arguments = {function, registers}});
  llvm::sort(supplies);
  supplies.erase(llvm::unique(supplies), supplies.end());
  builder.add_supplies(supplies);
  supplied_registers.clear();
  supplies.clear();
}

} // namespace dwarfcov
