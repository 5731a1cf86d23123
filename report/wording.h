// Formats percentages and the names of variables in the same way for every report.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "support/text.h"

#include <optional>

namespace dwarfcov {

struct Figure;

/// Returns nothing if the whole is 0.
std::optional<double> percent(uint64_t part, uint64_t whole);
std::optional<double> byte_coverage(const v1::Totals &totals);
/// Returns `figure` as a percentage of its whole, or nothing if `totals` lack either.
std::optional<double> share_of(const Figure &figure, const v1::Totals &totals);
/// Returns "61.5%", or "-" for no value. Rounding never gives "100.0%" or "0.0%".
std::string percent_text(std::optional<double> percent);
/// Returns the difference in points, such as "+2.50". It is empty if either side has no value.
std::string change_text(std::optional<double> from, std::optional<double> to);
/// How much a size has grown, as "+7.2%".
std::string growth_text(uint64_t from, uint64_t to);

/// Returns "i", or "i#2" for the function's second variable of that name.
std::string variable_text(const v1::VariableRow &variable);

} // namespace dwarfcov
