// The variants that the command line asks of this compile.
#pragma once

#include "toolchain/variant_table.h"

namespace dwarfcov {

/// The variant of the file that -o names.
const BuiltInVariant *own_variant();
llvm::ArrayRef<const BuiltInVariant *> forked_variants();
/// Whether any of them uses `best`'s tracker.
bool is_best_tracked();

} // namespace dwarfcov
