// Compiles and measures one unit of a plan.
#pragma once

#include "server/compile/sandbox.h"
#include "server/compile/source_tree.h"

namespace dwarfcov {

struct CompileSettings {
  CompileLimits limits;
  bool sandboxed = true;
};

/// What is wrong with the unit is in the result's error. The call itself fails only where another
/// try may work: on a full disk, without enough memory, descriptors or a sandbox, or
/// after the sandbox was killed.
llvm::Expected<v1::JobOutput> compile_unit(const v1::Plan &plan, const v1::PlannedUnit &unit,
                                           const Toolchain &toolchain,
                                           const CompileSettings &settings, BlobReader read_blob,
                                           const std::stop_token &stop);

} // namespace dwarfcov
