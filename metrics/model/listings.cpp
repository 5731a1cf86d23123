// The totals and listings of a RunReport.
#include "metrics/abi/abi.h"
#include "metrics/model/filter.h"
#include "metrics/model/run_report.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {
namespace {

using Variable = RunReport::Variable;
using Variables = llvm::ArrayRef<const Variable *>;

class TotalsSum {
public:
  void add(const Variable &variable, const Counts &counts) {
    (variable.key.is_parameter ? parameters : locals) += counts;
    scope_lines += variable.scope_lines;
    available_lines += variable.available_lines;
    uint64_t scope = counts.scope_bytes(), covered = counts.covered_bytes();
    if (scope == 0)
      return;
    uint64_t ppm = static_cast<unsigned __int128>(covered) * 1'000'000 / scope;
    ppm_sum += ppm;
    ++histogram[covered == 0 ? 0 : 1 + ppm / 100'000];
  }

  v1::Totals totals(bool with_histogram = true) const {
    Counts all = parameters;
    all += locals;
    v1::Totals totals;
    totals.set_variables(all[Counts::instances]);
    totals.set_scope_bytes(all.scope_bytes());
    totals.set_covered_bytes(all.covered_bytes());
    totals.set_available_bytes(all.covered_bytes() - all.bytes(Kind::partial) -
                               all.bytes(Kind::unresolved_entry_value));
    totals.set_register_bytes(all.bytes(Kind::in_register));
    totals.set_memory_bytes(all.bytes(Kind::memory));
    totals.set_computed_bytes(all.bytes(Kind::computed));
    totals.set_constant_bytes(all.bytes(Kind::constant));
    totals.set_entry_value_bytes(all.bytes(Kind::entry_value));
    totals.set_unresolved_entry_value_bytes(all.bytes(Kind::unresolved_entry_value));
    totals.set_partial_bytes(all.bytes(Kind::partial));
    totals.set_scope_calls(all[Counts::available_calls] + all[Counts::missing_calls]);
    totals.set_available_calls(all[Counts::available_calls]);
    totals.set_scope_lines(scope_lines);
    totals.set_available_lines(available_lines);
    totals.set_variables_without_lines(all[Counts::without_lines]);
    totals.set_parameters(parameters[Counts::instances]);
    totals.set_parameter_scope_bytes(parameters.scope_bytes());
    totals.set_parameter_covered_bytes(parameters.covered_bytes());
    totals.set_locals(locals[Counts::instances]);
    totals.set_local_scope_bytes(locals.scope_bytes());
    totals.set_local_covered_bytes(locals.covered_bytes());
    totals.set_source_variables(std::reduce(histogram.begin(), histogram.end()));
    totals.set_coverage_ppm_sum(ppm_sum);
    if (with_histogram)
      totals.mutable_histogram()->Add(histogram.begin(), histogram.end());
    return totals;
  }

private:
  Counts parameters, locals;
  uint64_t scope_lines = 0, available_lines = 0, ppm_sum = 0;
  std::array<uint64_t, 12> histogram = {};
};

v1::Totals sum_of(const RunReport &run, Variables variables) {
  TotalsSum sum;
  for (const Variable *variable : variables)
    sum.add(*variable, run.counts_of(*variable));
  return sum.totals();
}

/// By file and line, as the run keeps them.
llvm::Expected<std::vector<const Variable *>> matching(const RunReport &run,
                                                       const v1::Filter &filter) {
  llvm::Expected<Matcher> matcher = Matcher::create(filter);
  if (!matcher)
    return matcher.takeError();
  std::vector<const Variable *> found;
  for (const RunReport::Function &function : run.all_functions())
    if (function.variable_count && matcher->matches(function.key))
      for (const Variable &variable : run.variables_of(function))
        if (matcher->matches(variable.key))
          found.push_back(&variable);
  return found;
}

/// Makes one row of each run of neighbours that belong together, for the runs on `page`.
template <typename Row>
llvm::Expected<std::vector<Row>>
list_worst_first(const RunReport &run, const v1::Filter &filter, Page page,
                 llvm::function_ref<bool(const Variable &, const Variable &)> belong_together,
                 llvm::function_ref<Row(Variables)> make_row) {
  llvm::Expected<std::vector<const Variable *>> found = matching(run, filter);
  if (!found)
    return found.takeError();
  struct Group {
    uint64_t uncovered_bytes;
    size_t first, count;
  };
  std::vector<Group> groups;
  for (auto [index, variable] : llvm::enumerate(*found)) {
    if (index == 0 || !belong_together(*(*found)[index - 1], *variable))
      groups.push_back({0, index, 0});
    groups.back().uncovered_bytes += run.counts_of(*variable).bytes(Kind::none);
    ++groups.back().count;
  }
  if (page.total)
    *page.total = groups.size();

  size_t begin = std::min(page.offset, groups.size());
  size_t end = begin + std::min(page.limit, groups.size() - begin);
  std::partial_sort(
      groups.begin(), groups.begin() + end, groups.end(), [](const Group &a, const Group &b) {
        return std::tie(b.uncovered_bytes, a.first) < std::tie(a.uncovered_bytes, b.first);
      });
  std::vector<Row> rows;
  rows.reserve(end - begin);
  for (size_t index = begin; index < end; ++index)
    rows.push_back(make_row(Variables(*found).slice(groups[index].first, groups[index].count)));
  return rows;
}

} // namespace

v1::Totals RunReport::totals() const {
  TotalsSum sum;
  for (const Variable &variable : merged_variables)
    sum.add(variable, counts_of(variable));
  return sum.totals();
}

llvm::Expected<v1::Totals> RunReport::totals(const v1::Filter &filter) const {
  llvm::Expected<std::vector<const Variable *>> found = matching(*this, filter);
  if (!found)
    return found.takeError();
  return sum_of(*this, *found);
}

llvm::Expected<std::vector<v1::FileRow>> RunReport::files(const v1::Filter &filter,
                                                          Page page) const {
  auto file_of = [&](const Variable &variable) {
    return merged_functions[variable.function].key.file;
  };
  return list_worst_first<v1::FileRow>(
      *this, filter, page,
      [&](const Variable &a, const Variable &b) { return file_of(a) == file_of(b); },
      [&](Variables variables) {
        v1::FileRow row;
        row.set_file(as_text(file_of(*variables.front())));
        *row.mutable_totals() = sum_of(*this, variables);
        return row;
      });
}

llvm::Expected<std::vector<v1::FunctionRow>> RunReport::functions(const v1::Filter &filter,
                                                                  Page page) const {
  return list_worst_first<v1::FunctionRow>(
      *this, filter, page,
      [](const Variable &a, const Variable &b) { return a.function == b.function; },
      [&](Variables variables) {
        const FunctionKey &key = merged_functions[variables.front()->function].key;
        v1::FunctionRow row;
        set_function_and_file(row, key);
        row.set_line(key.line);
        *row.mutable_totals() = sum_of(*this, variables);
        return row;
      });
}

llvm::Expected<std::vector<v1::VariableRow>> RunReport::variables(const v1::Filter &filter,
                                                                  Page page) const {
  return list_worst_first<v1::VariableRow>(
      *this, filter, page, [](const Variable &, const Variable &) { return false; },
      [&](Variables variables) { return row_of(*variables.front(), filter.with_lines()); });
}

llvm::Error
RunReport::for_each_variable(const v1::Filter &filter,
                             llvm::function_ref<void(const v1::VariableRow &)> visit) const {
  llvm::Expected<std::vector<const Variable *>> found = matching(*this, filter);
  if (!found)
    return found.takeError();
  for (const Variable *variable : *found)
    visit(row_of(*variable, filter.with_lines()));
  return llvm::Error::success();
}

v1::VariableRow RunReport::row_of(const Variable &variable, bool with_lines) const {
  v1::VariableRow row;
  row.set_name(as_text(variable.key.name));
  row.set_ordinal(variable.ordinal);
  set_function_and_file(row, merged_functions[variable.function].key);
  row.set_line(variable.key.line);
  row.set_is_parameter(variable.key.is_parameter);
  TotalsSum sum;
  sum.add(variable, counts_of(variable));
  *row.mutable_totals() = sum.totals(/*with_histogram=*/false);
  if (!with_lines)
    return row;

  const Abi &abi = find_abi(units[variable_rows[variable.first_row].unit].report().architecture());
  LineList lines;
  collect_lines(variable, lines);
  for (const LineCounts &line : lines) {
    v1::LineRow &added = *row.add_lines();
    added.set_line(line.line);
    added.set_stops(uint64_t{line.available_stops} + line.missing_stops);
    added.set_available_stops(line.available_stops);
    added.set_location(line.place.describe(abi));
    added.set_location_varies(line.place.varies());
  }
  return row;
}

} // namespace dwarfcov
