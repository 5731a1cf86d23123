// Inexact searches in a set of values, and its description for reports.
#include "verify/judge/value_set.h"

#include <algorithm>
#include <cmath>

namespace dwarfcov::verify {

bool contains_halves(const ValueSet &values, uint64_t bits) {
  auto high = values.lower_bound(bits >> 32 << 32);
  return high != values.end() && *high >> 32 == bits >> 32 &&
         std::ranges::any_of(values, [&](uint64_t value) { return value << 32 == bits << 32; });
}

bool contains_close(const ValueSet &values, uint64_t bits, const Field &field) {
  double number = field.as_double(bits);
  double tolerance = field.size_bits == 32 ? 1e-4 : 1e-9;
  auto is_close = [&](uint64_t value) {
    double other = field.as_double(value);
    return other == number || (std::isnan(other) && std::isnan(number)) ||
           (std::isfinite(number) && std::abs(other - number) <= tolerance * std::abs(number));
  };
  // Numbers of one sign are ordered like their bits. Zeros and NaNs match in either sign.
  for (uint64_t near : {bits, bits ^ uint64_t{1} << (field.size_bits - 1)}) {
    auto above = values.lower_bound(near);
    if ((above != values.end() && is_close(*above)) ||
        (above != values.begin() && is_close(*std::prev(above))))
      return true;
  }
  return false;
}

std::string describe(const ValueSet &values, const Field &field) {
  constexpr size_t max_listed = 4;
  size_t listed = values.size() <= max_listed ? values.size() : max_listed - 1;
  std::string text;
  auto value = values.begin();
  for (size_t i = 0; i < listed; ++i)
    text += (i == 0 ? "" : i + 1 == values.size() ? " or " : ", ") + field.format(*value++);
  if (listed < values.size())
    text += " or " + std::to_string(values.size() - listed) + " others";
  return text;
}

} // namespace dwarfcov::verify
