// Scoring, merging and comparing, on functions that are written out here instead of compiled.
#include "metrics/compare/compare.h"
#include "metrics/model/figures.h"
#include "metrics/score/scope_union.h"
#include "report/csv.h"
#include "report/describe.h"

#include "dwarfcov/v1/service.pb.h"
#include "tests/unit/metrics/written_functions.h"

#include <gmock/gmock.h>

#include <map>
#include <random>

namespace dwarfcov {
namespace {

using namespace written;
using testing::ElementsAre;
using testing::HasSubstr;
using Change = v1::VariableChange;

v1::Comparison compare(const RunReport &base, const RunReport &head) {
  return llvm::cantFail(compare_reports(base, head, {}, 10));
}

std::vector<std::string> list(const google::protobuf::RepeatedPtrField<Change> &changes) {
  std::vector<std::string> listed;
  for (const Change &change : changes)
    listed.push_back(change.variable().name() + " " + Change::Cause_Name(change.cause()));
  return listed;
}

TEST(Scorer, MergesAndClipsLocations) {
  Function function("f");
  function.with("v", 2, {{{0x00, 0x20}, in_register}, {{0x18, 0x30}, Place(LocationKind::memory)}},
                {{0x10, 0x50}});
  v1::Totals totals = run_of({function}).totals();
  EXPECT_EQ(totals.scope_bytes(), 64u);
  EXPECT_EQ(totals.register_bytes(), 16u);
  EXPECT_EQ(totals.memory_bytes(), 16u);
}

TEST(Scorer, AgreesWithLookingAtEveryByte) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  auto random_range = [&] {
    uint64_t begin = random() % 99;
    return Range{begin, std::min<uint64_t>(100, begin + 1 + random() % 40)};
  };
  for (int round = 0; round < 300; ++round) {
    RangeSet scope = {random_range(), random_range(), random_range()};
    normalize(scope);
    std::vector<Location> locations(random() % 7);
    for (Location &location : locations)
      location = {random_range(), Place(static_cast<LocationKind>(1 + random() % 7)),
                  random() % 2 == 0};
    Function function("f");
    function.with("v", 2, locations, scope);
    function.body.stops.clear();
    // Lines far apart and close together take different paths.
    uint32_t spacing = round % 2 ? 1 : 1000;

    Counts expected;
    std::map<uint32_t, bool> lines;
    for (uint64_t at = 0; at < 100; ++at) {
      auto first =
          llvm::find_if(locations, [&](Location l) { return contains(l.range, {at, at + 1}); });
      Location location = first == locations.end() ? Location() : *first;
      bool in_scope = contains(scope, {at, at + 1}),
           available = is_available(location.place.kind());
      expected.bytes(location.place.kind()) += in_scope;
      if (random() % 4 == 0) {
        function.body.calls.push_back(at);
        expected[available && location.survives_calls() ? Counts::available_calls
                                                        : Counts::missing_calls] += in_scope;
        expected[Counts::misleading_calls] += in_scope && !location.survives_calls();
      }
      if (uint32_t line = 1 + random() % 30 * spacing; random() % 2) {
        function.body.stops.push_back({at, file.begin(), line, true});
        if (in_scope && line > 2)
          lines.try_emplace(line, true).first->second &= available;
      }
    }
    expected[Counts::instances] = 1;

    RunReport run = run_of({function});
    const RunReport::Variable &variable = run.variables_of(run.all_functions()[0])[0];
    ASSERT_EQ(run.counts_of(variable).values, expected.values) << round;
    std::map<uint32_t, bool> found;
    v1::VariableRow row = run.row_of(variable, /*with_lines=*/true);
    for (const v1::LineRow &line : row.lines())
      found[line.line()] = line.available_stops() == line.stops();
    ASSERT_EQ(found, lines) << round;
  }
}

TEST(Scorer, SaysWhenAFunctionIsTooLargeForLines) {
  Function function("f", 6'000);
  for (uint32_t line = 0; line < 600; ++line)
    function.covering("v", line, 1);
  v1::Totals totals = run_of({function}).totals();
  EXPECT_EQ(totals.variables_without_lines(), 600u);
  EXPECT_EQ(totals.scope_lines(), 0u);
  EXPECT_EQ(totals.covered_bytes(), 600u);
}

TEST(Totals, AHugeFunctionCannotHideTheRestFromTheMean) {
  v1::Totals totals = run_of({Function("huge", 10'000).covering("a", 2, 10'000),
                              Function("small").covering("b", 2, 0).covering("c", 3, 25)})
                          .totals();
  EXPECT_EQ(totals.covered_bytes(), 10'025u);
  EXPECT_EQ(totals.coverage_ppm_sum(), 1'250'000u);
  EXPECT_THAT(totals.histogram(), ElementsAre(1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1));
}

TEST(ScopeUnion, AVariableThatAVariantDropsStaysInItsDenominator) {
  Function stock = Function("f").covering("kept", 2, 100).covering("dropped", 3, 100);
  Function variant = Function("f").covering("kept", 2, 40).covering("own", 4, 10);
  Function united("f");
  united.body = unite_scopes(stock.body, &variant.body);
  v1::Totals totals = run_of({united}).totals();
  EXPECT_EQ(totals.scope_bytes(), 300u);
  EXPECT_EQ(totals.covered_bytes(), 50u);
}

TEST(EntryValues, FollowChainsOfCallersButNotCycles) {
  DescribedArguments described({{{1, 0b01}, {}},
                                {{2, 0b10}, {1, 0b01}},
                                {{2, 0b01}, {1, 0b11}},
                                {{3, 0b01}, {4, 0b01}},
                                {{4, 0b01}, {3, 0b01}}});
  EXPECT_TRUE(described.contains({2, 0b10}));
  EXPECT_FALSE(described.contains({2, 0b01}));
  EXPECT_FALSE(described.contains({3, 0b01}));
}

TEST(Compare, KeepsGainsAndLossesApartWhenTheTotalStaysTheSame) {
  v1::Comparison result =
      compare(run_of({Function("f").covering("a", 2, 80).covering("b", 3, 20)}),
              run_of({Function("f").covering("a", 2, 20).covering("b", 3, 80)}));
  EXPECT_EQ(result.basis(), v1::Comparison::BASIS_BYTES);
  EXPECT_EQ(result.base().covered(), result.head().covered());
  EXPECT_THAT(list(result.losses()), ElementsAre("a CAUSE_LOCATION_LOST"));
  EXPECT_THAT(list(result.gains()), ElementsAre("b CAUSE_LOCATION_GAINED"));
}

TEST(Compare, ALostVariableOrFunctionCountsAsUncovered) {
  RunReport base = run_of({Function("f").covering("a", 2, 100).covering("b", 3, 20),
                           Function("g").covering("c", 2, 10)});
  v1::Comparison result = compare(base, run_of({Function("f").covering("a", 2, 100)}));
  EXPECT_EQ(result.head().covered(), 100u);
  EXPECT_EQ(result.head().total(), 300u);
  EXPECT_THAT(list(result.losses()), ElementsAre("b CAUSE_VARIABLE_LOST", "c CAUSE_VARIABLE_LOST"));
}

TEST(Compare, AShrunkenScopeIsNoGainInTheSameCode) {
  std::vector<Location> set = {{{0, 50}, in_register}};
  v1::Comparison result = compare(run_of({Function("f").with("a", 2, set)}),
                                  run_of({Function("f").with("a", 2, set, {{0, 50}})}));
  EXPECT_EQ(result.head().total(), 100u);
  EXPECT_EQ(result.gain_count(), 0u);
}

TEST(Compare, UsesLinesWhenTheCodeDiffers) {
  v1::Comparison result = compare(
      run_of({Function("f").covering("a", 2, 100)}, "old"),
      run_of({Function("f", 150).covering("a", 2, 100), Function("g").covering("b", 2, 0)}, "new"));
  EXPECT_EQ(result.basis(), v1::Comparison::BASIS_LINES);
  EXPECT_EQ(result.head().covered(), 10u);
  EXPECT_EQ(result.head().total(), 15u);
  EXPECT_EQ(result.added_variables(), 1u);
  EXPECT_THAT(list(result.losses()), ElementsAre("a CAUSE_SCOPE_GREW"));
}

TEST(Compare, ADeclarationDeletedFromTheSourceIsNoLossAndShiftsNoNamesake) {
  RunReport base =
      run_of({Function("f").covering("i", 2, 0).covering("i", 3, 100).covering("j", 5, 50)}, "old");
  v1::Comparison result =
      compare(base, run_of({Function("f").covering("i", 3, 100).covering("j", 4, 50)}, "new"));
  EXPECT_EQ(result.removed_variables(), 1u);
  EXPECT_EQ(result.loss_count() + result.gain_count(), 0u);
}

/// One variable that covers half of 100 bytes, and the first of two calls. The report keeps only
/// its first `columns`.
std::shared_ptr<v1::ObjectReport> report_with_columns(llvm::StringRef function, int columns) {
  Function measured = Function(function).covering("a", 2, 50);
  measured.body.calls = {10, 60};
  auto report = std::make_shared<v1::ObjectReport>(report_of({measured}));
  while (report->variables().counts_size() > columns)
    report->mutable_variables()->mutable_counts()->RemoveLast();
  return report;
}

RunReport old_run() {
  return llvm::cantFail(RunReport::merge({report_with_columns("f", Counts::available_calls)}));
}
RunReport new_run() {
  return llvm::cantFail(RunReport::merge({report_with_columns("f", Counts::column_count)}));
}
std::optional<uint64_t> available_calls(const v1::Totals &totals) {
  return figure_named("available_calls").value_in(totals);
}

TEST(OldReports, LackOnlyTheFiguresThatNeedTheirMissingColumns) {
  v1::Totals totals = old_run().totals();
  EXPECT_THAT(totals.missing_figures(),
              testing::IsSupersetOf({"scope_calls", "available_calls", "variables_without_lines"}));
  EXPECT_EQ(available_calls(totals), std::nullopt);
  EXPECT_EQ(figure_named("covered_bytes").value_in(totals), 50u);
  EXPECT_EQ(figure_named("available_lines").value_in(totals), 5u);
  EXPECT_EQ(available_calls(new_run().totals()), 1u);
  EXPECT_THAT(new_run().totals().missing_figures(), testing::IsEmpty());
}

TEST(OldReports, LeaveARunOrASumWithNewOnesWithoutTheFigure) {
  v1::Totals mixed =
      llvm::cantFail(RunReport::merge({report_with_columns("f", Counts::available_calls),
                                       report_with_columns("g", Counts::column_count)}))
          .totals();
  EXPECT_EQ(available_calls(mixed), std::nullopt);
  EXPECT_EQ(mixed.covered_bytes(), 100u);

  v1::Totals sum;
  add_totals(sum, new_run().totals());
  add_totals(sum, new_run().totals());
  EXPECT_EQ(available_calls(sum), 2u);
  add_totals(sum, old_run().totals());
  add_totals(sum, new_run().totals());
  EXPECT_EQ(available_calls(sum), std::nullopt);
  EXPECT_EQ(sum.covered_bytes(), 200u);
  EXPECT_THAT(sum.histogram(), ElementsAre(0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0));
}

TEST(OldReports, WithoutVariablesLackNothing) {
  RunReport run = llvm::cantFail(RunReport::merge(
      {std::make_shared<v1::ObjectReport>(), report_with_columns("f", Counts::column_count)}));
  EXPECT_EQ(available_calls(run.totals()), 1u);
}

TEST(OldReports, AreRefusedWithoutTheColumnsOfByteCoverage) {
  EXPECT_THAT(llvm::toString(merge(*report_with_columns("f", Counts::instances)).takeError()),
              HasSubstr("inconsistent report"));
}

TEST(OldReports, CompareWithNewOnesAndShowNoChangeInTheFigure) {
  v1::CompareResponse response;
  response.mutable_base();
  *response.mutable_comparison() = compare(old_run(), new_run());
  EXPECT_EQ(response.comparison().matched_variables(), 1u);
  EXPECT_EQ(available_calls(response.comparison().base_totals()), std::nullopt);
  EXPECT_THAT(describe(response).text(), testing::ContainsRegex("in backtraces +- +50.0%\n"));
}

TEST(OldReports, SaySoInTextAndLeaveTheCellEmptyInCsv) {
  RunReport run = old_run();
  v1::Overview overview;
  v1::VariantResult &stock = *overview.mutable_run()->add_variants();
  stock.set_name("stock");
  *stock.mutable_totals() = run.totals();
  std::string text = describe(overview, run.totals(), nullptr).text();
  EXPECT_THAT(text, HasSubstr("Not recorded, since an older dwarfcov"));
  EXPECT_THAT(text, testing::ContainsRegex("backtrace +- +not recorded +not recorded"));
  EXPECT_THAT(csv_row(llvm::cantFail(run.variables({}))[0]),
              HasSubstr(",local,1,100,50,50,50,0,0,0,0,0,0,,,10,5"));
}

// Stored totals, as in a trend, say nothing of a later figure unless its field is optional.
TEST(Figures, EveryFieldOfTotalsHasARowAndEveryNewOneIsOptional) {
  const google::protobuf::Descriptor &message = *v1::Totals::descriptor();
  size_t numbers = 0;
  for (int index = 0; index < message.field_count(); ++index)
    numbers += !message.field(index)->is_repeated();
  EXPECT_EQ(figures().size(), numbers);
  for (const Figure &figure : figures()) {
    bool is_new = message.FindFieldByName(figure.field.name)->number() >
                  v1::Totals::kMissingFiguresFieldNumber;
    EXPECT_EQ(figure.value_in(v1::Totals()) == std::nullopt, is_new) << figure.field.name;
    if (figure.display.label)
      EXPECT_LT(&figure_named(figure.display.whole), figures().end()) << figure.field.name;
  }
}

TEST(UploadedReports, AreCheckedBeforeUse) {
  auto cause = [](auto damage) {
    v1::ObjectReport report = report_of({Function("f").covering("a", 2, 50)});
    damage(report);
    return llvm::toString(merge(report).takeError());
  };
  EXPECT_EQ(cause([](auto &) {}), "");
  EXPECT_THAT(cause([](auto &r) { r.mutable_variables()->add_need(0); }), HasSubstr("in length"));
  EXPECT_THAT(cause([](auto &r) { r.mutable_variables()->set_name(0, 9); }), HasSubstr("range"));
  EXPECT_THAT(cause([](auto &r) { r.mutable_strings()->pop_back(); }), HasSubstr("no end"));
  EXPECT_THAT(cause([](auto &r) { r.mutable_lines()->back() = '\x07'; }), HasSubstr("damaged"));
  EXPECT_THAT(cause([](auto &r) { r.mutable_functions()->set_variable_count(0, 2); }),
              HasSubstr("add up"));
  EXPECT_THAT(cause([](auto &r) { r.mutable_variables()->mutable_counts(0)->set_values(0, -1); }),
              HasSubstr("too large"));
}

} // namespace
} // namespace dwarfcov
