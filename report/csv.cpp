// A row names its variable, and then has each figure that the table of figures gives a CSV title.
#include "report/csv.h"

#include "metrics/model/figures.h"
#include "support/text.h"

namespace dwarfcov {
namespace {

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
  for (const Figure &figure : figures())
    if (figure.display.is_in_csv)
      line.append(",").append(figure.display.csv_title ? figure.display.csv_title
                                                       : figure.field.name);
  return line + '\n';
}

std::string csv_row(const v1::VariableRow &variable) {
  std::string line = cell(variable.file());
  for (const std::string &next :
       {std::to_string(variable.line()), cell(variable.function()), cell(variable.linkage_name()),
        cell(variable.name()), std::to_string(variable.ordinal())})
    line.append(",").append(next);
  line += variable.is_parameter() ? ",parameter" : ",local";
  for (const Figure &figure : figures()) {
    if (!figure.display.is_in_csv)
      continue;
    line += ',';
    if (std::optional<uint64_t> value = figure.value_in(variable.totals()))
      line += std::to_string(*value);
  }
  return line + '\n';
}

} // namespace dwarfcov
