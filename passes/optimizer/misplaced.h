// Corrects records whose fault shows in the IR as it stands.
#pragma once

#include "passes/optimizer/corrections.h"

namespace dwarfcov {

/// SROA merges a struct's members into one integer, and gives each fragment the whole of that:
///
///   %all = or (and %old, 0xffff), (shl %m, 16)      bits 16 to 31 = %all      they are %m
Corrections correct_merged_fragments(llvm::Function &function);

/// The parts of a split coroutine compute their variables from a stack slot that holds the frame's
/// address. SROA would keep one such record for each variable, and a debugger would take its value
/// for an address.
Corrections correct_frame_records(llvm::Function &function);

/// A record may name a value that is only computed later. The back end moves it there, and until
/// then the variable would show its earlier value.
Corrections correct_premature_records(llvm::Function &function);

} // namespace dwarfcov
