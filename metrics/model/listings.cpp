// Builds the totals of a RunReport, and its listings of files, functions and variables.
#include "metrics/abi/abi.h"
#include "metrics/model/figures.h"
#include "metrics/model/filter.h"
#include "metrics/model/run_report.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {
namespace {

using Variable = RunReport::Variable;
using Variables = llvm::ArrayRef<const Variable *>;

/// Returns the variables that match `filter`, sorted by file and line.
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

/// Groups adjacent variables that belong together, and makes a row of each group on `page`.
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
    groups.back().uncovered_bytes += run.counts_of(*variable).bytes(LocationKind::none);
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

v1::Totals RunReport::totals_of(Variables variables, bool with_histogram) const {
  TotalsBuilder sum(stored_columns);
  for (const Variable *variable : variables)
    sum.add(counts_of(*variable), variable->key.is_parameter, variable->scope_lines,
            variable->available_lines);
  return sum.totals(with_histogram);
}

v1::Totals RunReport::totals() const {
  return totals_of(llvm::to_vector<0>(llvm::make_pointer_range(merged_variables)));
}

llvm::Expected<v1::Totals> RunReport::totals(const v1::Filter &filter) const {
  llvm::Expected<std::vector<const Variable *>> found = matching(*this, filter);
  if (!found)
    return found.takeError();
  return totals_of(*found);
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
        *row.mutable_totals() = totals_of(variables);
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
        *row.mutable_totals() = totals_of(variables);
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
  *row.mutable_totals() = totals_of(&variable, /*with_histogram=*/false);
  if (!with_lines)
    return row;

  const Abi &abi = find_abi(units[variable_rows[variable.first_row].unit].report().architecture());
  for (const LineCounts &line : lines_of(variable)) {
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
