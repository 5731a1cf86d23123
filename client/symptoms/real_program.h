// Finds what `verify -p` needs of a build: the flags of the named files, and the objects of the
// rest.
#pragma once

#include "verify/options.h"

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Fills in the options' `build_flags` and `rest_of_build`, whose archive goes into `scratch`.
llvm::Error read_build(verify::Options &options, const std::string &scratch);

} // namespace dwarfcov
