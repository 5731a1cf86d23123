// A figure is one number of v1::Totals. One table says how each is summed from the columns of the
// reports, and where it is shown. Totals, their sums, CSV and `show` all follow that table.
//
// A report that was stored before a column existed lacks it. Every figure that needs the column
// then has no value, which is never the same as 0.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "metrics/model/counts.h"

namespace dwarfcov {

struct Figure {
  struct Field {
    const char *name;
    std::optional<uint64_t> (*get)(const v1::Totals &);
    void (v1::Totals::*set)(uint64_t);
  };
  struct Display {
    bool is_in_csv = true;
    /// The title in CSV, if it is not the field's name.
    const char *csv_title = nullptr;
    /// If the figure has a label, `show` gives it as a share of the figure named `whole`.
    const char *label = nullptr, *whole = nullptr;
    /// If this is set, `show` lists the figure under the one of that name, unless it is 0.
    llvm::StringRef part_of;
    /// The share is also a column of the table that puts a run's variants side by side.
    bool compares_variants = false;
  };
  enum Role { parameters, locals, all_variables };

  Field field;
  /// The figure is the sum of these columns, one bit for each, over the variables of its role.
  uint64_t columns = 0;
  Display display = {};
  Role role = all_variables;

  /// Returns nothing if `totals` cover a report that lacks the figure.
  std::optional<uint64_t> value_in(const v1::Totals &totals) const;
};

llvm::ArrayRef<Figure> figures();
/// The table must have a figure with this name.
const Figure &figure_named(llvm::StringRef name);

/// Adds `part` to `sum`, which starts out empty. The sum lacks every figure that either lacks.
void add_totals(v1::Totals &sum, const v1::Totals &part);

/// Sums source variables into totals.
class TotalsBuilder {
public:
  /// Only the first `stored_columns` of the variables' counts are known.
  explicit TotalsBuilder(size_t stored_columns) : stored_columns(stored_columns) {}

  /// These columns follow the stored ones. They can be counted only once a run's units are merged.
  enum Column {
    scope_lines = Counts::column_count,
    available_lines,
    source_variables,
    coverage_ppm,
    column_count
  };

  void add(const Counts &counts, bool is_parameter, uint64_t lines, uint64_t lines_available);
  v1::Totals totals(bool with_histogram = true) const;

private:
  size_t stored_columns;
  /// The first index is a Figure::Role.
  std::array<std::array<uint64_t, column_count>, 2> sums = {};
  std::array<uint64_t, 12> histogram = {};
};

} // namespace dwarfcov
