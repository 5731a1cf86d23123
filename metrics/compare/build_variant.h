// The rules of the gate that are about the variant `build`.
#pragma once

#include "dwarfcov/v1/service.pb.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Whether the build has no compiler but the toolchain that makes the other variants.
bool is_built_by_toolchain(const v1::Setup &setup);

/// Compares `build`. Where the base lacks it, or neither side has variables in it, stock stands in
/// and a note says why.
llvm::Expected<v1::CompareResponse> compare_build_or_stock(
    llvm::function_ref<llvm::Expected<v1::CompareResponse>(const char *variant)> compare);

} // namespace dwarfcov
