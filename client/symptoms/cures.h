// Finds out what would bring back the variables of an explanation, and at what cost.
#pragma once

#include "client/connection/measuring.h"
#include "dwarfcov/v1/explain.pb.h"

namespace dwarfcov {

/// Measures the sources again in `variants`, and without each pass that a story blames.
llvm::Error add_cures(MeasureCommandOptions options, const std::vector<std::string> &variants,
                      Measurement &measured, const std::stop_token &stop,
                      v1::Explanation &explanation);

} // namespace dwarfcov
