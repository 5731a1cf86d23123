#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {

std::string count_text(uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string count_text(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::optional<double> percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? std::nullopt : std::optional(100.0 * part / whole);
}

std::optional<double> byte_coverage(const v1::Totals &totals) {
  return percent(totals.covered_bytes(), totals.scope_bytes());
}

std::string percent_text(std::optional<double> percent) {
  if (!percent)
    return "-";
  return fmt::format("{:.1f}%",
                     *percent > 0 && *percent < 100 ? std::clamp(*percent, 0.1, 99.9) : *percent);
}

std::string change_text(std::optional<double> from, std::optional<double> to) {
  return from && to ? fmt::format("{:+.2f}", *to - *from) : "";
}

std::string commit_text(const std::string &commit) {
  bool is_hash =
      commit.size() >= 40 && commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? commit.substr(0, 10) : commit;
}

std::string place_text(const std::string &file, uint32_t line) {
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

std::string variable_text(const v1::VariableRow &variable) {
  std::string name = variable.name().empty() ? "(unnamed)" : variable.name();
  return variable.ordinal() == 0 ? name : fmt::format("{}#{}", name, variable.ordinal() + 1);
}

} // namespace dwarfcov
