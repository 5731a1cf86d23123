// The names of the counts in the audit "lint".
#pragma once

#include <array>
#include <string_view>

namespace dwarfcov::lint {

/// The counts of the audit. Those before "functions" are the kinds of finding.
constexpr std::array counter_names = {"stack-pointer", "clobbered-register", "call-site-value",
                                      "range",         "malformed",          "dead-address",
                                      "functions",     "locations",          "call-site-values",
                                      "strict-only",   "undecoded-functions"};

/// The index of a name in `counter_names`, found at compile time.
struct Counter {
  consteval Counter(const char *name) {
    while (std::string_view(counter_names[index]) != name)
      ++index;
  }
  size_t index = 0;
};

} // namespace dwarfcov::lint
