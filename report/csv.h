// Writes variables as CSV, one row each. Names from a user's program cannot turn into formulas.
#pragma once

#include "dwarfcov/v1/report.pb.h"

namespace dwarfcov {

/// Both functions return one line, with its line feed. A figure that a row lacks is an empty cell.
std::string csv_header();
std::string csv_row(const v1::VariableRow &variable);

} // namespace dwarfcov
