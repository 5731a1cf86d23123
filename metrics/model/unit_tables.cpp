#include "metrics/model/unit_tables.h"

#include "metrics/model/packed_lines.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace dwarfcov {
namespace {

using Indexes = google::protobuf::RepeatedField<uint32_t>;

constexpr uint64_t max_count_sum = uint64_t{1} << 62;

template <typename T> llvm::ArrayRef<T> view(const google::protobuf::RepeatedField<T> &column) {
  return {column.data(), static_cast<size_t>(column.size())};
}

template <typename... Columns> bool have_size(int size, const Columns &...columns) {
  return ((columns.size() == size) && ...);
}

bool all_below(const Indexes &indexes, size_t limit) {
  return llvm::all_of(indexes, [&](uint32_t index) { return index < limit; });
}

/// Returns the first row of each owner, or nothing unless `counts` add up to `row_count`.
std::vector<uint32_t> row_starts(const Indexes &counts, uint64_t row_count) {
  std::vector<uint32_t> starts = {0};
  starts.reserve(counts.size() + 1);
  uint64_t sum = 0;
  for (uint32_t count : counts)
    starts.push_back(sum += count);
  return sum == row_count ? std::move(starts) : std::vector<uint32_t>();
}

bool columns_agree(const v1::ObjectReport &report) {
  const auto &functions = report.functions();
  const auto &variables = report.variables();
  int rows = variables.name_size();
  return have_size(report.groups().name_size(), report.groups().code_bytes()) &&
         have_size(functions.name_size(), functions.group(), functions.file(), functions.line(),
                   functions.variable_count()) &&
         have_size(rows, variables.line_offset(), variables.repeat(), variables.is_parameter(),
                   variables.need(), variables.line_bytes()) &&
         (rows == 0 || std::cmp_greater_equal(variables.counts_size(), Counts::required_columns)) &&
         llvm::all_of(variables.counts(),
                      [&](const auto &column) { return column.values_size() == rows; }) &&
         have_size(report.needs().function_size(), report.needs().registers()) &&
         have_size(report.supplied().function_size(), report.supplied().registers(),
                   report.supplied_if().function(), report.supplied_if().registers());
}

Arguments arguments_at(const v1::ObjectReport::Arguments &table, int row) {
  return {table.function(row), table.registers(row)};
}

llvm::Error inconsistent(const char *cause) {
  return llvm::createStringError(llvm::Twine("inconsistent report: ") + cause);
}

} // namespace

llvm::Expected<UnitTables> UnitTables::open(std::shared_ptr<const v1::ObjectReport> shared,
                                            uint64_t &count_sum) {
  const v1::ObjectReport &report = *shared;
  UnitTables tables;
  tables.source = std::move(shared);
  if (!columns_agree(report))
    return inconsistent("the columns of a table differ in length");

  llvm::StringRef rest = report.strings();
  if (!rest.empty() && rest.back() != '\0')
    return inconsistent("the last string has no end");
  for (; !rest.empty(); rest = rest.drop_front(tables.strings.back().size() + 1))
    tables.strings.emplace_back(rest.data());

  size_t strings = tables.strings.size();
  if (!all_below(report.groups().name(), strings) ||
      !all_below(report.functions().name(), strings) ||
      !all_below(report.functions().file(), strings) ||
      !all_below(report.variables().name(), strings) ||
      !all_below(report.functions().group(), report.groups().name_size() + 1) ||
      !all_below(report.variables().need(), report.needs().function_size() + 1))
    return inconsistent("an index is out of range");

  tables.variable_starts =
      row_starts(report.functions().variable_count(), report.variables().name_size());
  tables.line_starts = row_starts(report.variables().line_bytes(), report.lines().size());
  if (tables.variable_starts.empty() || tables.line_starts.empty())
    return inconsistent("the counts of rows do not add up");

  for (const v1::ObjectReport::Column &column : report.variables().counts())
    for (uint64_t value : column.values())
      count_sum = llvm::SaturatingAdd(count_sum, value);
  if (count_sum > max_count_sum)
    return inconsistent("the counts are too large");

  tables.need_column = view(report.variables().need());
  if (size_t rows = report.variables().name_size();
      tables.stored_columns() < Counts::column_count) {
    tables.zeros = std::make_shared<std::vector<uint64_t>>(rows);
    tables.count_columns.fill(*tables.zeros);
  }
  for (auto [column, stored] : llvm::zip(tables.count_columns, report.variables().counts()))
    column = view(stored.values());
  return tables;
}

size_t UnitTables::stored_columns() const {
  const v1::ObjectReport::Variables &table = source->variables();
  return table.name().empty() ? size_t{Counts::column_count} : table.counts_size();
}

FunctionKey UnitTables::function_key(uint32_t function) const {
  const v1::ObjectReport::Functions &table = source->functions();
  return {strings[table.name(function)], strings[table.file(function)], table.line(function)};
}

VariableKey UnitTables::variable_key(uint32_t variable, uint32_t function_line) const {
  const v1::ObjectReport::Variables &table = source->variables();
  return {.name = strings[table.name(variable)],
          .line = function_line + table.line_offset(variable),
          .repeat = table.repeat(variable),
          .is_parameter = table.is_parameter(variable)};
}

void UnitTables::add_supplies(std::vector<Supply> &supplies) const {
  for (int row = 0; row < source->supplied().function_size(); ++row)
    supplies.push_back(
        {arguments_at(source->supplied(), row), arguments_at(source->supplied_if(), row)});
}

void UnitTables::resolve_entry_values(const DescribedArguments &described) {
  unmet_needs = {false};
  for (int row = 0; row < source->needs().function_size(); ++row)
    unmet_needs.push_back(!described.contains(arguments_at(source->needs(), row)));
}

Counts UnitTables::counts(uint32_t variable) const {
  Counts counts;
  for (size_t column = 0; column < Counts::column_count; ++column)
    counts.values[column] = count_columns[column][variable];
  if (is_unresolved(variable))
    counts.leave_unresolved();
  return counts;
}

bool UnitTables::read_lines(uint32_t variable, LineList &lines) const {
  bool is_whole = unpack_lines(
      llvm::StringRef(source->lines()).slice(line_starts[variable], line_starts[variable + 1]),
      lines);
  if (is_unresolved(variable))
    for (LineCounts &counts : lines)
      counts.leave_unresolved();
  return is_whole;
}

} // namespace dwarfcov
