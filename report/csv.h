// Variables as CSV, one row each. Names from a user's program cannot turn into formulas.
#pragma once

#include "dwarfcov/v1/report.pb.h"

namespace dwarfcov {

/// These end with a line feed.
std::string csv_header();
std::string csv_row(const v1::VariableRow &variable);

} // namespace dwarfcov
