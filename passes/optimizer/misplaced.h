// Corrects records whose fault shows in the IR as it stands.
#pragma once

#include "passes/optimizer/corrections.h"

namespace dwarfcov {

/// Cutting a variable into fragments leaves each with the value of the whole store:
///
///   bits 0 to 63 = x   ->   bits 0 to 7 = x, bits 8 to 15 = x       the second lacks its shift
Corrections shift_miscut_fragments(llvm::Function &function);

/// A record may name a value that is only computed later. The back end moves it there, and until
/// then the variable would show its earlier value.
Corrections withdraw_premature_records(llvm::Function &function);

} // namespace dwarfcov
