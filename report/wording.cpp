// The reports keep counts, and divide them only here, for display.
#include "report/wording.h"

#include "metrics/model/figures.h"

#include <fmt/format.h>

namespace dwarfcov {

std::optional<double> percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? std::nullopt : std::optional(100.0 * part / whole);
}

std::optional<double> byte_coverage(const v1::Totals &totals) {
  return percent(totals.covered_bytes(), totals.scope_bytes());
}

std::optional<double> share_of(const Figure &figure, const v1::Totals &totals) {
  std::optional<uint64_t> part = figure.value_in(totals);
  return part ? percent(*part, figure_named(figure.display.whole).value_in(totals).value_or(0))
              : std::nullopt;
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

std::string growth_text(uint64_t from, uint64_t to) {
  return fmt::format("{:+.1f}%",
                     100 * (double(to) - double(from)) / double(std::max<uint64_t>(from, 1)));
}

std::string variable_text(const v1::VariableRow &variable) {
  std::string name = variable.name().empty() ? "(unnamed)" : variable.name();
  return variable.ordinal() == 0 ? name : fmt::format("{}#{}", name, variable.ordinal() + 1);
}

} // namespace dwarfcov
