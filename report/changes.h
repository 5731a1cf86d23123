// The wording of a comparison's changes and verdict, which every format shares.
#pragma once

#include "metrics/compare/gate.h"

namespace dwarfcov {

/// Returns the unit of the comparison's scores: "lines" or "bytes".
std::string basis_text(const v1::Comparison &comparison);
/// Returns a score such as "3/10".
std::string score_text(const v1::Score &score);
/// Returns a verdict such as "REGRESSED (advisory)", or nothing if there is no gate.
std::string verdict_text(const v1::CompareResponse &response);

/// Names the passes that took a variable's lines, or nothing if they are not known.
std::string passes_text(const v1::VariableChange &loss);

/// A variable that lost its location, for a tool that shows findings in the source.
struct LossNotice {
  std::string file;
  uint32_t line = 1;
  std::string function;
  std::string variable;
  std::string message;
  /// An id that is unique in the comparison, and stays the same after lines have moved.
  std::string fingerprint;
};

/// Lists the losses, largest first. A variable whose scope merely grew is not among them.
std::vector<LossNotice> loss_notices(const v1::CompareResponse &response);

/// Whether either run lacks some of its units.
bool is_partial(const v1::CompareResponse &response);
/// Whether the comparison fails its pipeline because of what was lost.
bool blocks_pipeline(const v1::CompareResponse &response);

} // namespace dwarfcov
