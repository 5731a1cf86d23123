// Turns judged observations into counts, wrong values and the lines of the --readings file.
#include "verify/judge/verdict_recorder.h"

#include "dwarfcov/v1/verify.pb.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov::verify {
namespace {

std::optional<size_t> position_of(const SameCodeVariants &variants, llvm::StringRef name) {
  auto found = llvm::find(variants.names, name);
  return found == variants.names.end() ? std::nullopt
                                       : std::optional<size_t>(found - variants.names.begin());
}

} // namespace

const char *const VerdictRecorder::readings_header =
    "seed\tstop_address\tstop_count\tframe\taddress\tline\tfunction\tvariable\tvariant\tverdict\t"
    "value\texpression\n";

VerdictRecorder::VerdictRecorder(const SameCodeVariants &variants, uint64_t seed,
                                 v1::VerifyReport &report, llvm::raw_ostream *readings)
    : variants(variants), seed(seed), report(report), readings(readings),
      off(position_of(variants, off_variant)), stock(position_of(variants, stock_variant)) {
  for (const std::string &name : variants.names)
    rows.push_back(
        llvm::find_if(report.variants(),
                      [&](const v1::VariantVerdicts &row) { return row.name() == name; }) -
        report.variants().begin());
  for (int row : rows)
    report.mutable_variants(row)->set_has_code_of_stock(stock.has_value());
}

void VerdictRecorder::record(const Observation &observation, Expectation expected) {
  for (size_t variant = 0; variant < rows.size(); ++variant) {
    count(observation, variant);
    if (observation.views[variant].verdict == Verdict::wrong)
      add_wrong_value(observation, variant, expected);
    if (readings)
      write_reading(observation, variant);
  }
}

void VerdictRecorder::count(const Observation &observation, size_t variant) {
  v1::VariantVerdicts &row = *report.mutable_variants(rows[variant]);
  auto is = [&](std::optional<size_t> other, Verdict verdict) {
    return other && observation.views[*other].verdict == verdict;
  };
  switch (observation.views[variant].verdict) {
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

void VerdictRecorder::add_wrong_value(const Observation &observation, size_t variant,
                                      Expectation expected) {
  const Observation::View &view = observation.views[variant];
  bool another_is_right = llvm::any_of(
      observation.views, [](const auto &other) { return other.verdict == Verdict::right; });
  auto [known, is_new] = wrong_values.try_emplace({view.location, view.reason, another_is_right},
                                                  report.wrong_values_size());
  v1::WrongValue &wrong =
      is_new ? *report.add_wrong_values() : *report.mutable_wrong_values(known->second);
  wrong.set_readings(wrong.readings() + 1);
  if (const char *pass = view.pass ? view.pass : unexplained;
      names_passes && !llvm::is_contained(wrong.passes(), pass))
    wrong.add_passes(pass);
  if (!is_new)
    return;

  const Field &field = view.variable->type->fields[view.field];
  wrong.set_variant(variants.names[variant]);
  wrong.set_seed(seed);
  wrong.set_function(observation.source->scope->function);
  wrong.set_variable(observation.variable->name);
  wrong.set_declaration_line(observation.variable->declaration_line);
  wrong.set_member(field.path);
  SourceFrame place = observation.info->nearest_with_line(*observation.source);
  wrong.set_file(observation.info->file_name(place.file));
  wrong.set_line(place.line != 0 ? place.line : observation.variable->declaration_line);
  wrong.set_address(observation.address);
  wrong.set_frame(observation.frame);
  wrong.set_expression(describe(*view.location, *variants.executables[variant].target));
  wrong.set_shown(field.format(*view.reading.value_of(field)));
  wrong.set_expected(expected(view));
  wrong.set_reason(static_cast<v1::WrongValue::Reason>(view.reason));
  wrong.set_stop_address(observation.stop_address);
  wrong.set_stop_count(observation.stop_count);
  for (auto [other, name] : llvm::zip(observation.views, variants.names)) {
    if (other.verdict == Verdict::right)
      wrong.add_right_in(name);
    else if (other.verdict == Verdict::wrong && &other != &view)
      wrong.add_wrong_in(name);
  }
}

void VerdictRecorder::write_reading(const Observation &observation, size_t variant) {
  constexpr const char *verdicts[] = {"unavailable", "right", "undecided", "wrong"};
  const Observation::View &view = observation.views[variant];
  std::vector<std::string> values;
  for (const Field &field : observation.variable->type->fields) {
    std::optional<uint64_t> bits = view.location ? view.reading.value_of(field) : std::nullopt;
    values.push_back(bits ? field.format(*bits) : "?");
  }
  *readings << llvm::join_items(
      '\t', std::to_string(seed), "0x" + llvm::utohexstr(observation.stop_address, true),
      std::to_string(observation.stop_count), std::to_string(observation.frame),
      "0x" + llvm::utohexstr(observation.address, true), std::to_string(observation.source->line),
      observation.source->scope->function, observation.variable->name, variants.names[variant],
      verdicts[static_cast<int>(view.verdict)], llvm::join(values, " "),
      view.location ? describe(*view.location, *variants.executables[variant].target) : "");
  *readings << '\n';
}

} // namespace dwarfcov::verify
