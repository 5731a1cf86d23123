// Builds the totals of a RunReport, and its listings of files, functions and variables.
#include "metrics/abi/abi.h"
#include "metrics/model/figures.h"
#include "metrics/model/filter.h"
#include "metrics/model/row_query.h"
#include "metrics/model/run_report.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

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

enum class Level { files, functions, variables };

constexpr llvm::StringRef sort_columns[] = {"name",      "function",  "place",
                                            "variables", "missing",   "bytes",
                                            "available", "backtrace", "lines"};

/// Keeps the variables that belong to a row whose text has every word of the search.
void search(const RunReport &run, const RowQuery &query, Level level,
            std::vector<const Variable *> &variables) {
  const RunReport::Function *function = nullptr;
  RowQuery::Words missing = 0;
  std::erase_if(variables, [&](const Variable *variable) {
    if (const RunReport::Function *own = &run.all_functions()[variable->function];
        std::exchange(function, own) != own) {
      missing = query.missing_from(own->key.file);
      if (level != Level::files && missing != 0)
        missing = query.missing_from(run.name_of(*own), missing);
    }
    return missing != 0 &&
           (level != Level::variables ||
            query.missing_from(shown_name(variable->key.name, variable->ordinal), missing) != 0);
  });
}

SortValue value_of(const RunReport &run, llvm::StringRef column, Level level, Variables group) {
  const Variable &first = *group.front();
  const RunReport::Function &function = run.all_functions()[first.function];
  if (column == "name" && level == Level::variables)
    return shown_name(first.key.name, first.ordinal);
  if (column == "place" || ((column == "name" || column == "function") && level == Level::files))
    return place_text(function.key.file.str(),
                      level == Level::variables ? first.key.line : function.key.line);
  if (column == "name" || column == "function")
    return run.name_of(function);

  TotalsBuilder sum(Counts::column_count);
  for (const Variable *variable : group)
    sum.add(run.counts_of(*variable), false, variable->scope_lines, variable->available_lines);
  v1::Totals totals = sum.totals(/*with_histogram=*/false);
  auto share = [](double part, double whole) { return whole == 0 ? NAN : part / whole; };
  return column == "variables"   ? totals.source_variables()
         : column == "missing"   ? totals.scope_bytes() - totals.covered_bytes()
         : column == "bytes"     ? share(totals.covered_bytes(), totals.scope_bytes())
         : column == "available" ? share(totals.available_bytes(), totals.scope_bytes())
         : column == "backtrace" ? share(totals.available_calls(), totals.scope_calls())
                                 : share(totals.available_lines(), totals.scope_lines());
}

/// Groups adjacent variables that belong together, and makes a row of each group on `page`.
template <typename Row>
llvm::Expected<std::vector<Row>> list_rows(const RunReport &run, const v1::Filter &filter,
                                           Page page, Level level,
                                           llvm::function_ref<Row(Variables)> make_row) {
  llvm::Expected<RowQuery> query =
      RowQuery::create(page.query ? *page.query : v1::RowQuery(), sort_columns);
  if (!query)
    return query.takeError();
  llvm::Expected<std::vector<const Variable *>> found = matching(run, filter);
  if (!found)
    return found.takeError();
  if (query->searches())
    search(run, *query, level, *found);
  auto belong_together = [&](const Variable &a, const Variable &b) {
    return level == Level::files ? run.all_functions()[a.function].key.file ==
                                       run.all_functions()[b.function].key.file
                                 : level == Level::functions && a.function == b.function;
  };
  struct Group {
    uint64_t uncovered_bytes;
    uint32_t first, count;
  };
  std::vector<Group> groups;
  for (auto [index, variable] : llvm::enumerate(*found)) {
    if (index == 0 || !belong_together(*(*found)[index - 1], *variable))
      groups.push_back({0, static_cast<uint32_t>(index), 0});
    groups.back().uncovered_bytes += run.counts_of(*variable).bytes(LocationKind::none);
    ++groups.back().count;
  }
  if (page.total)
    *page.total = groups.size();

  auto members = [&](const Group &group) {
    return Variables(*found).slice(group.first, group.count);
  };
  // By the position of each group's first variable.
  std::vector<SortValue> values(query->column().empty() ? 0 : found->size());
  if (!values.empty())
    for (const Group &group : groups)
      values[group.first] = value_of(run, query->column(), level, members(group));
  size_t begin = std::min(page.offset, groups.size());
  size_t end = begin + std::min(page.limit, groups.size() - begin);
  std::partial_sort(
      groups.begin(), groups.begin() + end, groups.end(), [&](const Group &a, const Group &b) {
        if (int order = values.empty() ? 0 : query->compare(values[a.first], values[b.first]))
          return order < 0;
        return std::tie(b.uncovered_bytes, a.first) < std::tie(a.uncovered_bytes, b.first);
      });
  std::vector<Row> rows;
  rows.reserve(end - begin);
  for (size_t index = begin; index < end; ++index)
    rows.push_back(make_row(members(groups[index])));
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
  return list_rows<v1::FileRow>(*this, filter, page, Level::files, [&](Variables variables) {
    v1::FileRow row;
    row.set_file(as_text(merged_functions[variables.front()->function].key.file));
    *row.mutable_totals() = totals_of(variables);
    return row;
  });
}

llvm::Expected<std::vector<v1::FunctionRow>> RunReport::functions(const v1::Filter &filter,
                                                                  Page page) const {
  return list_rows<v1::FunctionRow>(
      *this, filter, page, Level::functions, [&](Variables variables) {
        const Function &function = merged_functions[variables.front()->function];
        v1::FunctionRow row;
        set_function_and_file(row, function.key);
        row.set_line(function.key.line);
        row.set_function_ordinal(function.ordinal);
        *row.mutable_totals() = totals_of(variables);
        return row;
      });
}

llvm::Expected<std::vector<v1::VariableRow>> RunReport::variables(const v1::Filter &filter,
                                                                  Page page) const {
  return list_rows<v1::VariableRow>(
      *this, filter, page, Level::variables,
      [&](Variables variables) { return row_of(*variables.front(), filter.with_lines()); });
}

const std::string &RunReport::name_of(const Function &function) const {
  std::call_once(names->once, [&] {
    names->demangled.reserve(merged_functions.size());
    for (const Function &each : merged_functions)
      names->demangled.push_back(each.variable_count == 0 ? "" : demangled(each.key.name));
  });
  return names->demangled[&function - merged_functions.data()];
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
  row.set_function_ordinal(merged_functions[variable.function].ordinal);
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
