// Runs formulas on many made-up inputs at once, to tell whether two of them agree.
#pragma once

#include "passes/optimizer/formulas.h"

#include <random>

namespace dwarfcov {

/// One bit for each lane.
using LaneMask = uint32_t;
constexpr unsigned lane_count = 32;

struct Lanes {
  std::array<uint64_t, lane_count> values = {};
  /// The lanes in which no instruction made poison. The others cannot happen, or do not matter.
  LaneMask defined = ~LaneMask();

  LaneMask equal_to(const Lanes &other) const;
  LaneMask nonzero() const { return ~equal_to(Lanes()); }
};

/// `operands` are the lanes of the formula's operands. It must not be a leaf.
Lanes evaluate(const Formulas &formulas, const Formula &formula,
               llvm::ArrayRef<const Lanes *> operands);

/// Inputs for a leaf: edge cases and random numbers, within what LLVM knows of its value, if any.
Lanes make_inputs(const Formula &leaf, const llvm::DataLayout &layout, std::mt19937_64 &random);

} // namespace dwarfcov
