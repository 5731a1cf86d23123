// The table of figures. To add one, give it an optional field in v1::Totals and a row at the end of
// the table. If no sum of the existing columns gives it, also add a column to Counts.
#include "metrics/model/figures.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

namespace dwarfcov {
namespace {

/// Only an optional field has a has_ function, which tells whether older totals lack it.
#define FIELD(name)                                                                                \
  {#name,                                                                                          \
   [](const auto &totals) -> std::optional<uint64_t> {                                             \
     if constexpr (requires { totals.has_##name(); })                                              \
       if (!totals.has_##name())                                                                   \
         return std::nullopt;                                                                      \
     return totals.name();                                                                         \
   },                                                                                              \
   &v1::Totals::set_##name}

template <typename... Columns> constexpr uint64_t sum_of(Columns... columns) {
  return ((uint64_t{1} << static_cast<unsigned>(columns)) | ...);
}

constexpr uint64_t available_bytes =
    sum_of(LocationKind::in_register, LocationKind::memory, LocationKind::computed,
           LocationKind::constant, LocationKind::entry_value);
constexpr uint64_t covered_bytes =
    available_bytes | sum_of(LocationKind::unresolved_entry_value, LocationKind::partial);
constexpr uint64_t scope_bytes = covered_bytes | sum_of(LocationKind::none);

constexpr Figure bytes_of_kind(Figure::Field field, LocationKind kind, const char *label) {
  return {
      field, sum_of(kind), {.label = label, .whole = "scope_bytes", .part_of = "covered_bytes"}};
}

constexpr Figure::Display hidden = {.is_in_csv = false};

constexpr Figure::Display headline(const char *label, const char *whole) {
  return {.label = label, .whole = whole, .compares_variants = true};
}

/// CSV and `show` give the figures in this order.
constexpr Figure figure_table[] = {
    {FIELD(variables), sum_of(Counts::instances), {.csv_title = "instances"}},
    {FIELD(scope_bytes), scope_bytes},
    {FIELD(covered_bytes), covered_bytes, {.label = "covered", .whole = "scope_bytes"}},
    {FIELD(available_bytes), available_bytes, headline("available", "scope_bytes")},
    bytes_of_kind(FIELD(register_bytes), LocationKind::in_register, "register"),
    bytes_of_kind(FIELD(memory_bytes), LocationKind::memory, "memory"),
    bytes_of_kind(FIELD(computed_bytes), LocationKind::computed, "computed"),
    bytes_of_kind(FIELD(constant_bytes), LocationKind::constant, "constant"),
    bytes_of_kind(FIELD(entry_value_bytes), LocationKind::entry_value, "entry value"),
    bytes_of_kind(FIELD(unresolved_entry_value_bytes), LocationKind::unresolved_entry_value,
                  "unresolved entry value"),
    bytes_of_kind(FIELD(partial_bytes), LocationKind::partial, "partial"),
    {FIELD(parameters), sum_of(Counts::instances), hidden, Figure::parameters},
    {FIELD(parameter_scope_bytes), scope_bytes, hidden, Figure::parameters},
    {FIELD(parameter_covered_bytes),
     covered_bytes,
     {.is_in_csv = false, .label = "parameters", .whole = "parameter_scope_bytes"},
     Figure::parameters},
    {FIELD(locals), sum_of(Counts::instances), hidden, Figure::locals},
    {FIELD(local_scope_bytes), scope_bytes, hidden, Figure::locals},
    {FIELD(local_covered_bytes),
     covered_bytes,
     {.is_in_csv = false, .label = "locals", .whole = "local_scope_bytes"},
     Figure::locals},
    {FIELD(scope_calls), sum_of(Counts::available_calls, Counts::missing_calls)},
    {FIELD(available_calls), sum_of(Counts::available_calls), headline("backtrace", "scope_calls")},
    {FIELD(scope_lines), sum_of(TotalsBuilder::scope_lines)},
    {FIELD(available_lines), sum_of(TotalsBuilder::available_lines),
     headline("lines", "scope_lines")},
    {FIELD(variables_without_lines), sum_of(Counts::without_lines), hidden},
    {FIELD(source_variables), sum_of(TotalsBuilder::source_variables), hidden},
    {FIELD(coverage_ppm_sum), sum_of(TotalsBuilder::coverage_ppm), hidden},
    {FIELD(misleading_calls), sum_of(Counts::misleading_calls),
     headline("misleading", "scope_calls")},
};

#undef FIELD

void write(v1::Totals &totals, const Figure &figure, std::optional<uint64_t> value) {
  if (value)
    (totals.*figure.field.set)(*value);
  else
    totals.add_missing_figures(figure.field.name);
}

} // namespace

std::optional<uint64_t> Figure::value_in(const v1::Totals &totals) const {
  if (!totals.missing_figures().empty() && llvm::is_contained(totals.missing_figures(), field.name))
    return std::nullopt;
  return field.get(totals);
}

llvm::ArrayRef<Figure> figures() { return figure_table; }

const Figure &figure_named(llvm::StringRef name) {
  return *llvm::find_if(figures(), [&](const Figure &figure) { return figure.field.name == name; });
}

void add_totals(v1::Totals &sum, const v1::Totals &part) {
  if (sum.ByteSizeLong() == 0)
    return sum.CopyFrom(part);
  v1::Totals both;
  for (const Figure &figure : figures()) {
    std::optional<uint64_t> a = figure.value_in(sum), b = figure.value_in(part);
    write(both, figure, a && b ? std::optional(*a + *b) : std::nullopt);
  }
  for (auto [a, b] : llvm::zip(sum.histogram(), part.histogram()))
    both.add_histogram(a + b);
  sum = std::move(both);
}

void TotalsBuilder::add(const Counts &counts, bool is_parameter, uint64_t lines,
                        uint64_t lines_available) {
  auto &sum = sums[is_parameter ? Figure::parameters : Figure::locals];
  for (size_t column = 0; column < Counts::column_count; ++column)
    sum[column] += counts.values[column];
  sum[scope_lines] += lines;
  sum[available_lines] += lines_available;
  uint64_t scope = counts.scope_bytes(), covered = counts.covered_bytes();
  if (scope == 0)
    return;
  uint64_t ppm = static_cast<unsigned __int128>(covered) * 1'000'000 / scope;
  ++sum[source_variables];
  sum[coverage_ppm] += ppm;
  ++histogram[covered == 0 ? 0 : 1 + ppm / 100'000];
}

v1::Totals TotalsBuilder::totals(bool with_histogram) const {
  uint64_t missing_columns = sum_of(Counts::column_count) - sum_of(stored_columns);
  v1::Totals totals;
  for (const Figure &figure : figure_table) {
    uint64_t value = 0;
    for (uint64_t rest = figure.columns; rest; rest &= rest - 1)
      for (Figure::Role role : {Figure::parameters, Figure::locals})
        if (figure.role == role || figure.role == Figure::all_variables)
          value += sums[role][std::countr_zero(rest)];
    write(totals, figure, figure.columns & missing_columns ? std::nullopt : std::optional(value));
  }
  if (with_histogram)
    totals.mutable_histogram()->Add(histogram.begin(), histogram.end());
  return totals;
}

} // namespace dwarfcov
