// How numbers and names read in every report.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "support/text.h"

#include <optional>

namespace dwarfcov {

/// Nothing if the whole is 0.
std::optional<double> percent(uint64_t part, uint64_t whole);
std::optional<double> byte_coverage(const v1::Totals &totals);
/// "61.5%", or "-". Only all is "100.0%", and only none is "0.0%".
std::string percent_text(std::optional<double> percent);
/// The difference in points, "+2.50", or nothing.
std::string change_text(std::optional<double> from, std::optional<double> to);

/// "i", and "i#2" for the function's second variable of that name.
std::string variable_text(const v1::VariableRow &variable);

} // namespace dwarfcov
