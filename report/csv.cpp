#include "report/csv.h"

#include "report/document.h"

namespace dwarfcov {
namespace {

using v1::Totals;

constexpr std::pair<const char *, uint64_t (Totals::*)() const> count_columns[] = {
    {"instances", &Totals::variables},
    {"scope_bytes", &Totals::scope_bytes},
    {"covered_bytes", &Totals::covered_bytes},
    {"available_bytes", &Totals::available_bytes},
    {"register_bytes", &Totals::register_bytes},
    {"memory_bytes", &Totals::memory_bytes},
    {"computed_bytes", &Totals::computed_bytes},
    {"constant_bytes", &Totals::constant_bytes},
    {"entry_value_bytes", &Totals::entry_value_bytes},
    {"unresolved_entry_value_bytes", &Totals::unresolved_entry_value_bytes},
    {"partial_bytes", &Totals::partial_bytes},
    {"scope_calls", &Totals::scope_calls},
    {"available_calls", &Totals::available_calls},
    {"scope_lines", &Totals::scope_lines},
    {"available_lines", &Totals::available_lines},
};

std::string cell(std::string_view name) {
  std::string text = printable(name);
  // A spreadsheet runs a cell that starts with one of these, even a quoted one.
  if (text.find_first_of("=+-@\t\n") == 0)
    text.insert(0, "'");
  if (text.find_first_of(",;\"\t\n") == std::string::npos)
    return text;
  std::string quoted = "\"";
  for (char c : text)
    quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

} // namespace

std::string csv_header() {
  std::string line = "file,line,function,linkage_name,variable,ordinal,role";
  for (auto [title, count] : count_columns)
    line.append(",").append(title);
  return line + '\n';
}

std::string csv_row(const v1::VariableRow &variable) {
  std::string line = cell(variable.file());
  for (const std::string &next :
       {std::to_string(variable.line()), cell(variable.function()), cell(variable.linkage_name()),
        cell(variable.name()), std::to_string(variable.ordinal())})
    line.append(",").append(next);
  line += variable.is_parameter() ? ",parameter" : ",local";
  for (auto [title, count] : count_columns)
    line.append(",").append(std::to_string((variable.totals().*count)()));
  return line + '\n';
}

} // namespace dwarfcov
