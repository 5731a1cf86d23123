// Propagates the location of each piece of a variable, and reads off the statuses at the stops.
#include "passes/audit/availability.h"

#include "passes/audit/quick_hash.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov {
namespace {

uint32_t state_of(Status status) {
  return status == Status::unrecorded ? 0 : static_cast<uint32_t>(status);
}

/// An expression has the same hash whether or not it names its one operand.
uint64_t hash_of(const llvm::DIExpression &expression) {
  llvm::ArrayRef<uint64_t> elements = expression.getElements();
  if (elements.size() >= 2 && elements[0] == llvm::dwarf::DW_OP_LLVM_arg && elements[1] == 0)
    elements = elements.drop_front(2);
  QuickHash hash;
  for (uint64_t element : elements)
    hash.add(element);
  return hash.value;
}

} // namespace

const Availability &AvailabilityAnalysis::analyze(const Snapshot &given, const Instance &instance,
                                                  Declarations &declarations) {
  snapshot = &given;
  read_records(instance, declarations);
  availability.lines.clear();
  availability.statuses.clear();
  if (instance.stops.empty())
    return availability;
  solve(instance);

  line_numbers.clear();
  size_t width = variables.size();
  auto next = assignments.begin();
  uint32_t block = none;
  for (const Stop &stop : instance.stops) {
    if (std::exchange(block, stop.block) != stop.block && !pieces.empty())
      current.assign(dataflow.entry(block).begin(), dataflow.entry(block).end());
    for (; next != assignments.end() &&
           std::tie(next->block, next->position) <= std::tie(block, stop.position);
         ++next)
      if (next->block == block)
        apply(*next, current);

    auto [number, is_new] = line_numbers.try_emplace(stop.line, availability.lines.size());
    if (is_new) {
      availability.lines.push_back(stop.line);
      availability.statuses.resize(availability.lines.size() * width);
    }
    for (uint32_t variable : declarations.visible_in(stop.scope)) {
      std::optional<Status> &worst = availability.statuses[number->second * width + variable];
      worst = std::max(worst.value_or(Status::available),
                       status_at(stop, variable, declarations.variables()[variable].data_parts));
    }
  }
  return availability;
}

void AvailabilityAnalysis::read_records(const Instance &instance,
                                        const Declarations &declarations) {
  variables.assign(declarations.variables().size(), {});
  availability.records.assign(variables.size(), {});
  pieces.clear();
  assignments.clear();
  locations.clear();
  location_states.clear();
  for (const Snapshot::Record *record : instance.records) {
    std::optional<uint32_t> number = declarations.number_of(record->variable);
    if (!number)
      continue;
    uint32_t piece = piece_of(*number, declarations.variables()[*number], *record->expression);
    Availability::Records &count = availability.records[*number];
    bool is_defined = record->status == Status::available;
    ++(record->is_home ? count.homes : is_defined ? count.defined : count.undefined);
    if (record->is_home) {
      variables[*number].home_parts |= pieces[piece].parts;
      variables[*number].has_home = true;
    } else {
      assignments.push_back(
          {record->block, record->position, *number, piece,
           is_defined ? intern(hash_of(*record->expression), snapshot->operands_of(*record))
                      : state_of(record->status)});
    }
  }
}

uint32_t AvailabilityAnalysis::piece_of(uint32_t variable, const Declarations::Variable &declared,
                                        const llvm::DIExpression &expression) {
  Piece wanted{0, UINT64_MAX, UINT64_MAX, variables[variable].first_piece};
  if (std::optional<llvm::DIExpression::FragmentInfo> fragment =
          expression.getNumElements() >= 3 ? expression.getFragmentInfo() : std::nullopt)
    wanted = {fragment->OffsetInBits, fragment->SizeInBits,
              declared.parts_in(fragment->OffsetInBits, fragment->SizeInBits), wanted.next};
  for (uint32_t piece = wanted.next; piece != none; piece = pieces[piece].next)
    if (pieces[piece].offset_bits == wanted.offset_bits &&
        pieces[piece].size_bits == wanted.size_bits)
      return piece;
  pieces.push_back(wanted);
  return variables[variable].first_piece = pieces.size() - 1;
}

AvailabilityAnalysis::State AvailabilityAnalysis::intern(uint64_t expression,
                                                         llvm::ArrayRef<Snapshot::Value> operands) {
  QuickHash hash{expression};
  for (Snapshot::Value operand : operands)
    hash.add(operand);
  // The hash is halved, because the map keeps the highest keys for itself.
  auto [known, is_new] =
      location_states.try_emplace(hash.value >> 1, first_location + locations.size());
  if (is_new)
    locations.push_back({expression, {operands.begin(), operands.end()}});
  return known->second;
}

/// An inlined instance spans few of the function's blocks, so only its range of them is solved.
void AvailabilityAnalysis::solve(const Instance &instance) {
  if (pieces.empty())
    return;
  uint32_t first = instance.stops.front().block;
  uint32_t last = instance.stops.back().block;
  if (!assignments.empty())
    first = std::min(first, assignments.front().block);
  for (uint32_t block = first; block <= last; ++block)
    if (!snapshot->graph[block].empty())
      last = std::max(last, snapshot->graph[block].back());

  auto next = assignments.begin();
  dataflow.solve(
      snapshot->graph, first, last + 1, pieces.size(),
      [&](uint32_t block, Dataflow::Row row) {
        if (block == first)
          next = assignments.begin();
        for (; next != assignments.end() && next->block == block; ++next)
          apply(*next, row);
      },
      [&](uint32_t block, size_t /*piece*/, llvm::ArrayRef<State> incoming) {
        return join(block, incoming);
      });
}

void AvailabilityAnalysis::apply(const Assignment &assignment, Dataflow::Row row) const {
  const Piece &own = pieces[assignment.piece];
  for (uint32_t piece = variables[assignment.variable].first_piece; piece != none;
       piece = pieces[piece].next)
    if (pieces[piece].offset_bits < own.offset_bits + own.size_bits &&
        own.offset_bits < pieces[piece].offset_bits + pieces[piece].size_bits)
      row[piece] = state_of(Status::unrecorded);
  row[assignment.piece] = assignment.state;
}

AvailabilityAnalysis::State AvailabilityAnalysis::join(uint32_t block,
                                                       llvm::ArrayRef<State> incoming) {
  Status worst = Status::available;
  for (State state : incoming)
    if (state < first_location)
      worst = std::max(worst, status_at({}, state));
  if (worst != Status::available)
    return state_of(worst);

  // A block's first predecessor comes before it, so that one is known.
  Location joined = locations[incoming[0] - first_location];
  for (size_t index = 0; index < joined.operands.size() || index == 0; ++index) {
    llvm::SmallVector<Snapshot::Value> values;
    for (State state : incoming) {
      const Location *from =
          state == Dataflow::anything ? nullptr : &locations[state - first_location];
      if (from && (from->expression != joined.expression || from->operands.empty() ||
                   from->operands.size() != joined.operands.size()))
        return state_of(Status::disagreeing);
      values.push_back(from ? from->operands[index] : 0);
    }
    if (llvm::all_of(values,
                     [&](Snapshot::Value value) { return value == 0 || value == values[0]; }))
      continue;
    if (!snapshot->merge)
      return state_of(Status::undecided);
    // No tracker matches a constant with the register that it was put in.
    if (llvm::any_of(values, [](Snapshot::Value value) { return value & Snapshot::fixed; }))
      return state_of(Status::disagreeing);
    joined.operands[index] = snapshot->merge(block, values);
    if (joined.operands[index] == 0)
      return state_of(Status::disagreeing);
  }
  return intern(joined.expression, joined.operands);
}

Status AvailabilityAnalysis::status_at(const Stop &stop, State state) const {
  if (state < first_location)
    return state == 0 ? Status::unrecorded : static_cast<Status>(state);
  Status worst = Status::available;
  if (snapshot->status_of)
    for (Snapshot::Value operand : locations[state - first_location].operands)
      if (!(operand & Snapshot::fixed))
        worst = std::max(worst, snapshot->status_of(operand, stop.position, stop.line & in_call));
  return worst;
}

Status AvailabilityAnalysis::status_at(const Stop &stop, uint32_t variable, uint64_t needed) const {
  uint64_t found = variables[variable].home_parts;
  bool has_any = variables[variable].has_home;
  Status worst = Status::available;
  for (uint32_t piece = variables[variable].first_piece; piece != none;
       piece = pieces[piece].next) {
    Status status = status_at(stop, current[piece]);
    if (status == Status::available) {
      found |= pieces[piece].parts;
      has_any = true;
    } else if (status != Status::unrecorded) {
      worst = std::max(worst, status);
    }
  }
  if (has_any && (needed & ~found) == 0)
    return Status::available;
  return worst == Status::available ? Status::unrecorded : worst;
}

} // namespace dwarfcov
