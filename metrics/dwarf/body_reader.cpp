#include "metrics/dwarf/body_reader.h"

#include "metrics/dwarf/function_index.h"
#include "metrics/dwarf/machine_code.h"
#include "metrics/model/append.h"

namespace dwarfcov {

using namespace llvm::dwarf;

BodyReader::BodyReader(const Unit &unit, const CodeMap &code, const Abi &abi, FileNames &file_names,
                       LineRows &lines, CodeReader *arm_code)
    : unit(unit), code(code), abi(abi), lines(lines), arm_code(arm_code),
      granted_survival(unit.producer.starts_with("GNU ") ? all_calls : 0), budget(unit),
      declarations(unit, file_names, abi, budget), layouts(budget), expressions(unit, abi) {
  declarations.line_table(unit).read_rows(lines);
}

void BodyReader::read(const char *function_entry, Body &result, std::vector<uint64_t> *calls) {
  body = &result;
  body->clear();
  supplying_calls = calls;
  if (supplying_calls)
    supplying_calls->clear();
  unusual_calls.clear();
  outlined_calls.clear();
  Entry function({&unit, function_entry});
  read_code_ranges(function, code, function_ranges);
  body->group = code.group_at(function_ranges.front().begin);
  body->callee_hash = declarations.callee_hash(function);
  llvm::append_range(body->ranges, function_ranges);

  Cursor cursor = function.children();
  read_instance(function, cursor, Body::span_from(0, body->ranges), 0);
  if (arm_code)
    find_thumb_calls();
  if (!unusual_calls.empty())
    add_locations_for_unusual_calls();
  llvm::sort(body->calls);
  body->calls.erase(llvm::unique(body->calls), body->calls.end());
  for (Range range : function_ranges)
    add_stops(range);
  spend_budget_for_scoring();
}

/// Scoring visits each range of each variable's scope, and each stop in each instance.
void BodyReader::spend_budget_for_scoring() {
  for (const Body::Variable &variable : body->variables)
    budget.spend(variable.scope.count / 4);
  if (body->instances.size() * body->stops.size() < 1 << 20)
    return;
  auto first_from = [&](uint64_t address) {
    return std::ranges::lower_bound(body->stops, address, {}, &Body::Stop::address);
  };
  for (const Body::Instance &instance : body->instances)
    for (Range range : body->ranges_of(instance.scope))
      budget.spend((first_from(range.end) - first_from(range.begin)) / 4);
}

void BodyReader::read_instance(const Entry &entry, Cursor &cursor, Body::Span scope,
                               unsigned depth) {
  const AbstractFunction &function = declarations.function_of(entry);
  budget.spend(function.variables.size() + function.blocks.size());
  OpenInstance open = {static_cast<uint32_t>(body->instances.size()), function,
                       seen_variables.size(), block_scopes.size(), own_variables.size()};
  append(body->instances, {&function, scope, static_cast<uint32_t>(entry.number(DW_AT_call_file)),
                           static_cast<uint32_t>(entry.number(DW_AT_call_line))});
  seen_variables.resize(open.first_seen + function.variables.size());
  block_scopes.emplace_back(scope);
  block_scopes.resize(block_scopes.size() + function.blocks.size());

  if (entry.has_children())
    read_scope(cursor, open, scope, depth + 1);
  add_absent_variables(open);
  if (own_variables.size() > open.first_own + 1)
    number_repeats(llvm::MutableArrayRef(own_variables).drop_front(open.first_own));

  seen_variables.resize(open.first_seen);
  block_scopes.resize(open.first_block);
  own_variables.resize(open.first_own);
}

void BodyReader::read_scope(Cursor &cursor, const OpenInstance &open, Body::Span scope,
                            unsigned depth) {
  unit.for_each_child(cursor, depth, [&](EntryRef at, const Abbreviation &abbreviation) {
    Tag tag = abbreviation.tag;
    if (!is_variable(tag) && !is_call_site(tag) && !is_block(tag) &&
        tag != DW_TAG_inlined_subroutine && tag != DW_TAG_GNU_formal_parameter_pack)
      return unit.skip_tree(cursor, abbreviation);

    Entry entry(unit, cursor, abbreviation);
    if (is_variable(tag)) {
      add_variable(entry, at, open, scope);
      if (entry.has_children())
        unit.skip_children(cursor);
    } else if (is_call_site(tag)) {
      read_call(entry, cursor);
    } else if (is_block(tag)) {
      read_block(entry, cursor, open, depth);
    } else if (tag == DW_TAG_inlined_subroutine) {
      read_instance(entry, cursor, add_scope(entry), depth);
    } else if (entry.has_children()) {
      read_scope(cursor, open, scope, depth + 1);
    }
  });
}

void BodyReader::read_block(const Entry &block, Cursor &cursor, const OpenInstance &open,
                            unsigned depth) {
  Body::Span scope = add_scope(block);
  std::optional<Body::Span> &known =
      block_scopes[open.first_block +
                   open.function.find_block(block.reference(DW_AT_abstract_origin))];
  known = known.value_or(scope);
  if (block.has_children())
    read_scope(cursor, open, scope, depth + 1);
}

Body::Span BodyReader::add_scope(const Entry &entry) {
  read_ranges(entry, ranges);
  budget.spend(ranges.size());
  normalize(ranges);
  size_t first = body->ranges.size();
  for (Range range : ranges)
    for_each_overlap(function_ranges, range, [&](Range part) { append(body->ranges, part); });
  budget.spend(body->ranges.size() - first);
  return Body::span_from(first, body->ranges);
}

void BodyReader::add_variable(const Entry &entry, EntryRef at, const OpenInstance &open,
                              Body::Span scope) {
  const DeclaredVariable *variable =
      open.function.find_variable(entry.reference(DW_AT_abstract_origin));
  if (variable) {
    seen_variables[open.first_seen + (variable - open.function.variables.data())] = true;
    // Older compilers do not link a block to its origin, but its variables' origins identify it.
    std::optional<Body::Span> &known = block_scopes[open.first_block + variable->block];
    known = known.value_or(scope);
  } else {
    variable = own_variables.emplace_back(declarations.declare(entry, at, open.function));
  }
  if (!variable->is_local)
    return;

  size_t first = body->locations.size();
  if (!entry.has(DW_AT_location))
    add_constant(entry.has(DW_AT_const_value) ? constant_of(entry) : variable->constant);
  else if (!add_locations(entry[DW_AT_location], *variable))
    return;
  append(body->variables, {variable, open.index, scope, Body::span_from(first, body->locations)});
}

void BodyReader::add_absent_variables(const OpenInstance &open) {
  for (auto [index, variable] : llvm::enumerate(open.function.variables)) {
    if (seen_variables[open.first_seen + index] || !variable.is_local)
      continue;
    size_t first = body->locations.size();
    add_constant(variable.constant);
    Body::Span scope = block_scopes[open.first_block + variable.block].value_or(Body::Span());
    append(body->variables,
           {&variable, open.index, scope, Body::span_from(first, body->locations)});
  }
}

void BodyReader::add_constant(Place constant) {
  if (constant.kind() != LocationKind::none)
    append(body->locations, {everywhere, constant});
}

bool BodyReader::add_locations(const AttributeValue &location, const DeclaredVariable &variable) {
  read_locations(unit, location, listed);
  std::optional<const RangeSet *> data_bits;
  std::optional<Body::Location> fallback;
  for (const ListedLocation &item : listed) {
    budget.spend(1 + item.expression.size() / 16);
    if (item.range.begin >= item.range.end)
      continue;
    Expression expression = expressions.read(item.expression, located_bits);
    if (expression.is_static && location.is_block())
      return false;
    if (expression.place.kind() == LocationKind::none)
      continue;
    if (expression.is_rejected) {
      expression = {.place = Place(LocationKind::partial, Place::rejected)};
    } else if (expression.has_pieces) {
      if (!data_bits)
        data_bits = layouts.data_bits(type_of(variable.entry));
      auto is_located = [&](Range bits) { return contains(located_bits, bits); };
      if (*data_bits ? !llvm::all_of(**data_bits, is_located) : expression.has_empty_piece)
        expression = {.place = Place(LocationKind::partial), .survival = expression.survival};
    }
    Body::Location found = {item.range, expression.place,
                            Survival(expression.survival | granted_survival), expression.needs};
    if (item.range == everywhere)
      fallback = found;
    else
      append(body->locations, found);
  }
  if (fallback)
    append(body->locations, *fallback);
  return true;
}

void BodyReader::read_call(const Entry &call, Cursor &cursor) {
  EntryRef callee = callee_of(call);
  Survival needed = needed_to_survive(callee);
  // Without the calling convention, we cannot tell what a backtrace shows.
  std::optional<uint64_t> address = abi.is_known() ? return_address_of(call) : std::nullopt;
  if (address && calls_outlined_code(call, callee)) {
    outlined_calls.insert(*address);
  } else if (address) {
    body->calls.push_back(*address - 1);
    if (needed != usual_convention)
      unusual_calls.emplace_back(*address - 1, needed);
  }
  if (!call.has_children())
    return;
  if (!callee)
    return unit.skip_children(cursor);
  Arguments unconditional = {declarations.callee_hash(callee)};
  while (const Abbreviation *abbreviation = unit.next(cursor)) {
    Entry argument(unit, cursor, *abbreviation);
    if (argument.has_children())
      unit.skip_children(cursor);
    if (argument.has(DW_AT_call_data_value))
      unconditional.registers |= pointee_argument;
    if (!argument.has_block(DW_AT_call_value))
      continue;
    Expression value = expressions.read(argument[DW_AT_call_value].block(), located_bits);
    // A debugger evaluates the value in the caller's frame, after the callee has run for a while.
    if (value.place.kind() == LocationKind::none || value.is_rejected ||
        (needed & ~(value.survival | granted_survival)))
      continue;
    uint64_t bit = argument.has_block(DW_AT_location)
                       ? argument_of(argument[DW_AT_location].block(), unit)
                       : removed_argument;
    if (value.needs)
      body->supplies.push_back({{unconditional.function, bit}, {body->callee_hash, value.needs}});
    else
      unconditional.registers |= bit;
  }
  if (unconditional.registers)
    body->supplies.push_back({.arguments = unconditional});
  if (supplying_calls)
    supplying_calls->resize(body->supplies.size(), address.value_or(0));
}

bool BodyReader::calls_outlined_code(const Entry &call, EntryRef callee) const {
  // LLVM takes the link register of such a call for its target.
  if (abi.outlined_link_register && call.has_block(DW_AT_call_target_clobbered))
    return call[DW_AT_call_target_clobbered].block() ==
           std::string(1, char(DW_OP_reg0 + *abi.outlined_link_register));
  return is_outlined(callee);
}

Survival BodyReader::needed_to_survive(EntryRef callee) const {
  if (!callee || granted_survival || abi.conventions.empty())
    return usual_convention;
  // Few callees have the attribute, and their abbreviations tell.
  Cursor cursor = callee.unit->cursor_at(callee.at);
  const Abbreviation *abbreviation = callee.unit->next(cursor);
  if (!abbreviation ||
      !(abbreviation->has(DW_AT_calling_convention) || abbreviation->has(DW_AT_abstract_origin) ||
        abbreviation->has(DW_AT_specification)))
    return usual_convention;
  Survival needed = usual_convention;
  follow_origins(Entry(callee), [&](const Entry &entry) {
    needed = abi.needed_to_survive(entry.number(DW_AT_calling_convention), entry.has(DW_AT_type));
    return entry.has(DW_AT_calling_convention);
  });
  return needed;
}

/// Puts a location for each such call in front of a variable's others, so that it takes precedence.
void BodyReader::add_locations_for_unusual_calls() {
  llvm::sort(unusual_calls);
  std::vector<Body::Location> all;
  for (Body::Variable &variable : body->variables) {
    size_t first = all.size();
    for (const Body::Location &location : body->locations_of(variable)) {
      for (auto call =
               llvm::lower_bound(unusual_calls, std::pair(location.range.begin, Survival()));
           call != unusual_calls.end() && call->first < location.range.end; ++call) {
        budget.spend(1);
        Body::Location &added = all.emplace_back(location);
        added.range = {call->first, call->first + 1};
        added.survival = call->second & ~location.survival ? 0 : all_calls;
      }
    }
    llvm::append_range(all, body->locations_of(variable));
    variable.locations = Body::span_from(first, all);
  }
  body->locations = std::move(all);
}

/// clang writes no call-site entries for Thumb code, so we find the calls in the code itself.
void BodyReader::find_thumb_calls() {
  uint64_t entry = function_ranges.front().begin;
  if (arm_code->code.span_at(entry).kind != MachineCode::CodeSpan::Kind::thumb)
    return;
  // Thumb-1 jumps far with a call. One that the linker has yet to fill in names itself.
  auto is_long_jump = [&](const CallInstruction &call) {
    return call.target && *call.target != entry && *call.target != call.instruction.begin &&
           contains(function_ranges, {*call.target, *call.target + 1});
  };
  if (std::optional<FunctionCode> decoded =
          arm_code->read(function_ranges, entry, abi.stack_pointer))
    for (const CallInstruction &call : decoded->calls)
      if (!is_long_jump(call) && !outlined_calls.contains(call.instruction.end) &&
          !(call.target && arm_code->code.is_outlined(*call.target)))
        body->calls.push_back(call.instruction.end - 1);
}

void BodyReader::add_stops(Range range) {
  const FunctionKey &function = body->instances.front().function->key;
  auto rows_in_range = [&](const Sequence &sequence) {
    llvm::ArrayRef<LineRow> rows = lines.rows_of(sequence);
    auto first_from = [&](uint64_t address) {
      return llvm::partition_point(rows.drop_back(),
                                   [&](const LineRow &row) { return row.address < address; });
    };
    return llvm::ArrayRef(first_from(range.begin), first_from(range.end));
  };

  // Folded functions each have rows for the same code. Ours start nearest after our declaration.
  auto after = llvm::partition_point(
      lines.sequences, [&](const Sequence &sequence) { return sequence.begin <= range.begin; });
  llvm::ArrayRef<LineRow> rows;
  for (auto at = after; at != lines.sequences.begin() && at[-1].begin == after[-1].begin; --at) {
    budget.spend(at != after);
    llvm::ArrayRef<LineRow> other = rows_in_range(at[-1]);
    if (rows.empty() ||
        (!other.empty() && other.front().line - function.line <= rows.front().line - function.line))
      rows = other;
  }

  uint32_t file_index = UINT32_MAX;
  const char *file = nullptr;
  for (const LineRow &row : rows) {
    if (!row.is_stmt || row.line == 0)
      continue;
    if (row.file != file_index)
      file = declarations.row_file_name(file_index = row.file).data();
    // A next row always exists, since `rows` leaves out the one that ends the sequence.
    Body::Stop stop = {row.address, file, row.line, (&row)[1].address != row.address};
    Body::Stop *last = body->stops.empty() ? nullptr : &body->stops.back();
    if (last && last->address == stop.address && last->line == stop.line && last->file == file)
      last->has_code |= stop.has_code;
    else
      append(body->stops, stop);
  }
}

} // namespace dwarfcov
