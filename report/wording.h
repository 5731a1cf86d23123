// How numbers and names read in every report.
#pragma once

#include "dwarfcov/v1/report.pb.h"

#include <optional>

namespace dwarfcov {

/// "1,234"
std::string count_text(uint64_t count);
/// "1 unit", "2 units"
std::string count_text(uint64_t count, std::string_view noun);

/// Nothing if the whole is 0.
std::optional<double> percent(uint64_t part, uint64_t whole);
std::optional<double> byte_coverage(const v1::Totals &totals);
/// "61.5%", or "-". Only all is "100.0%", and only none is "0.0%".
std::string percent_text(std::optional<double> percent);
/// The difference in points, "+2.50", or nothing.
std::string change_text(std::optional<double> from, std::optional<double> to);

/// Shortens a hash, and leaves any other label.
std::string commit_text(const std::string &commit);
/// "deflate.c:120"
std::string place_text(const std::string &file, uint32_t line);
/// "i", and "i#2" for the function's second variable of that name.
std::string variable_text(const v1::VariableRow &variable);

} // namespace dwarfcov
