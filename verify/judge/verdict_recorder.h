// Counts the verdicts of one run in the report, and gathers its wrong values there.
#pragma once

#include "verify/judge/observation.h"

namespace dwarfcov::v1 {
class VerifyReport;
}

namespace dwarfcov::verify {

class VerdictRecorder {
public:
  /// Puts the right value of a view's wrong field into words.
  using Expectation = llvm::function_ref<std::string(const Observation::View &)>;

  /// Adds to `report`, which has a row for each variant. `readings` may be null.
  VerdictRecorder(const SameCodeVariants &variants, uint64_t seed, v1::VerifyReport &report,
                  llvm::raw_ostream *readings);

  void record(const Observation &observation, Expectation expected);

  static const char *const readings_header;
  static constexpr const char *unexplained = "unexplained";

  /// Whether a wrong value lists the `pass` of each of its readings, or else `unexplained`.
  bool names_passes = false;

private:
  void count(const Observation &observation, size_t variant);
  void add_wrong_value(const Observation &observation, size_t variant, Expectation expected);
  void write_reading(const Observation &observation, size_t variant);

  const SameCodeVariants &variants;
  uint64_t seed;
  v1::VerifyReport &report;
  llvm::raw_ostream *readings;
  /// For each variant, the index of its row in the report.
  std::vector<int> rows;
  /// The positions of `off` and `stock` among the variants, if they are there.
  std::optional<size_t> off;
  std::optional<size_t> stock;
  /// A wrong value's index in the report, keyed by location, reason and whether any variant was
  /// right.
  std::map<std::tuple<const Expression *, Reason, bool>, int> wrong_values;
};

} // namespace dwarfcov::verify
