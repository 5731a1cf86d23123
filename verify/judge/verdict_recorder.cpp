#include "verify/judge/verdict_recorder.h"

#include "dwarfcov/v1/verify.pb.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov::verify {
namespace {

/// Inlining can put one function into a chain twice, so the depth is part of the identity.
std::vector<Observation> list_variables(const Twins &twins, uint64_t address,
                                        llvm::function_ref<bool(const Observation &)> is_wanted) {
  std::vector<Observation> observations;
  std::map<std::tuple<size_t, uint64_t, unsigned>, size_t> positions;
  for (auto [twin, executable] : llvm::enumerate(twins.executables)) {
    std::map<std::pair<size_t, uint64_t>, unsigned> namesakes;
    for (auto [depth, source] : llvm::enumerate(executable.debug_info->frames_at(address)))
      for (auto [variable, location] : source.variables) {
        auto [position, is_new] = positions.try_emplace(
            {depth, variable->key, namesakes[{depth, variable->key}]++}, observations.size());
        if (is_new)
          observations.emplace_back(Observation{variable, &source, executable.debug_info.get()})
              .views.resize(twins.names.size());
        observations[position->second].views[twin] = {location, variable};
      }
  }
  std::erase_if(observations, [&](const Observation &one) { return !is_wanted(one); });
  return observations;
}

std::optional<size_t> position_of(const Twins &twins, llvm::StringRef name) {
  auto found = llvm::find(twins.names, name);
  return found == twins.names.end() ? std::nullopt
                                    : std::optional<size_t>(found - twins.names.begin());
}

} // namespace

std::vector<Observation> &
Observer::observe(Frame &frame, unsigned depth,
                  llvm::function_ref<bool(const Observation &)> is_wanted) {
  auto [known, is_new] = by_address.try_emplace(frame.lookup_address());
  if (is_new)
    known->second = list_variables(twins, frame.lookup_address(), is_wanted);
  for (Observation &observation : known->second) {
    observation.address = frame.pc;
    observation.frame = depth;
    observation.stop_address = stop_address;
    observation.stop_count = stop_count;
    for (auto [view, executable] : llvm::zip(observation.views, twins.executables))
      if (view.location)
        view.reading =
            read_variable(*view.location, *view.variable->layout, frame, *executable.debug_info);
  }
  return known->second;
}

bool is_constant(const Expression &location) {
  return llvm::none_of(location.operations, [](const Operation &operation) {
    using namespace llvm::dwarf;
    return llvm::is_contained<uint8_t>(
        {DW_OP_regx, DW_OP_bregx, DW_OP_fbreg, DW_OP_regval_type, DW_OP_entry_value},
        operation.code);
  });
}

void judge_fields(Observation::View &view,
                  llvm::function_ref<Verdict(unsigned field, uint64_t bits)> judge) {
  view.verdict = Verdict::unavailable;
  if (!view.location)
    return;
  bool is_whole = true;
  bool any_right = false;
  for (auto [index, field] : llvm::enumerate(view.variable->layout->fields)) {
    std::optional<uint64_t> bits = view.reading.value_of(field);
    Verdict verdict = bits ? judge(index, *bits) : Verdict::unavailable;
    if (verdict == Verdict::wrong) {
      view.verdict = verdict;
      view.field = index;
      return;
    }
    is_whole &= bits.has_value();
    any_right |= verdict == Verdict::right;
  }
  if (is_whole)
    view.verdict = any_right ? Verdict::right : Verdict::undecided;
}

const char *const Scoreboard::readings_header =
    "seed\tstop_address\tstop_count\tframe\taddress\tline\tfunction\tvariable\tvariant\tverdict\t"
    "value\texpression\n";

Scoreboard::Scoreboard(const Twins &twins, uint64_t seed, v1::VerifyReport &report,
                       std::string *readings)
    : twins(twins), seed(seed), report(report), readings(readings), off(position_of(twins, "off")),
      stock(position_of(twins, stock_variant)) {
  for (const std::string &name : twins.names)
    rows.push_back(
        llvm::find_if(report.variants(),
                      [&](const v1::VariantVerdicts &row) { return row.name() == name; }) -
        report.variants().begin());
  for (int row : rows)
    report.mutable_variants(row)->set_has_code_of_stock(stock.has_value());
}

void Scoreboard::record(const Observation &observation, Expectation expected) {
  for (size_t twin = 0; twin < rows.size(); ++twin) {
    count(observation, twin);
    if (observation.views[twin].verdict == Verdict::wrong)
      note_wrong(observation, twin, expected);
    if (readings)
      log(observation, twin);
  }
}

void Scoreboard::count(const Observation &observation, size_t twin) {
  v1::VariantVerdicts &row = *report.mutable_variants(rows[twin]);
  auto is = [&](std::optional<size_t> other, Verdict verdict) {
    return other && observation.views[*other].verdict == verdict;
  };
  switch (observation.views[twin].verdict) {
  case Verdict::right:
    return row.set_right(row.right() + 1);
  case Verdict::undecided:
    return row.set_undecided(row.undecided() + 1);
  case Verdict::unavailable:
    row.set_unavailable(row.unavailable() + 1);
    row.set_unavailable_where_stock_is_right(row.unavailable_where_stock_is_right() +
                                             is(stock, Verdict::right));
    return;
  case Verdict::wrong:
    row.set_wrong(row.wrong() + 1);
    row.set_wrong_where_off_is_right(row.wrong_where_off_is_right() + is(off, Verdict::right));
    row.set_wrong_where_stock_is_right(row.wrong_where_stock_is_right() +
                                       is(stock, Verdict::right));
    row.set_wrong_where_stock_is_unavailable(row.wrong_where_stock_is_unavailable() +
                                             is(stock, Verdict::unavailable));
    return;
  }
}

void Scoreboard::note_wrong(const Observation &observation, size_t twin, Expectation expected) {
  const Observation::View &view = observation.views[twin];
  bool twin_is_right = llvm::any_of(
      observation.views, [](const auto &other) { return other.verdict == Verdict::right; });
  auto [known, is_new] = wrong_values.try_emplace({view.location, view.reason, twin_is_right},
                                                  report.wrong_values_size());
  v1::WrongValue &wrong =
      is_new ? *report.add_wrong_values() : *report.mutable_wrong_values(known->second);
  wrong.set_readings(wrong.readings() + 1);
  if (!is_new)
    return;

  const Field &field = view.variable->layout->fields[view.field];
  wrong.set_variant(twins.names[twin]);
  wrong.set_seed(seed);
  wrong.set_function(observation.source->scope->function);
  wrong.set_variable(observation.variable->name);
  wrong.set_member(field.path);
  SourceFrame place = observation.info->nearest_with_line(*observation.source);
  wrong.set_file(observation.info->file_name(place.file));
  wrong.set_line(place.line != 0 ? place.line : observation.variable->declaration_line);
  wrong.set_address(observation.address);
  wrong.set_frame(observation.frame);
  wrong.set_expression(describe(*view.location, *twins.executables[twin].target));
  wrong.set_shown(field.format(*view.reading.value_of(field)));
  wrong.set_expected(expected(view));
  wrong.set_reason(static_cast<v1::WrongValue::Reason>(view.reason));
  wrong.set_stop_address(observation.stop_address);
  wrong.set_stop_count(observation.stop_count);
  for (auto [other, name] : llvm::zip(observation.views, twins.names)) {
    if (other.verdict == Verdict::right)
      wrong.add_right_in(name);
    else if (other.verdict == Verdict::wrong && &other != &view)
      wrong.add_wrong_in(name);
  }
}

void Scoreboard::log(const Observation &observation, size_t twin) {
  constexpr const char *verdicts[] = {"unavailable", "right", "undecided", "wrong"};
  const Observation::View &view = observation.views[twin];
  std::vector<std::string> values;
  for (const Field &field : observation.variable->layout->fields) {
    std::optional<uint64_t> bits = view.location ? view.reading.value_of(field) : std::nullopt;
    values.push_back(bits ? field.format(*bits) : "?");
  }
  *readings += llvm::join_items(
      '\t', std::to_string(seed), "0x" + llvm::utohexstr(observation.stop_address, true),
      std::to_string(observation.stop_count), std::to_string(observation.frame),
      "0x" + llvm::utohexstr(observation.address, true), std::to_string(observation.source->line),
      observation.source->scope->function, observation.variable->name, twins.names[twin],
      verdicts[static_cast<int>(view.verdict)], llvm::join(values, " "),
      view.location ? describe(*view.location, *twins.executables[twin].target) : "");
  *readings += '\n';
}

} // namespace dwarfcov::verify
