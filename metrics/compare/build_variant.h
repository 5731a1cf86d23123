// The rules of the gate that are about the variant `build`.
#pragma once

#include "dwarfcov/v1/service.pb.h"

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Whether the build has no compiler but the toolchain that makes the other variants.
bool is_built_by_toolchain(const v1::Setup &setup);

} // namespace dwarfcov
