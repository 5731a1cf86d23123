// Compiles and measures one unit of a plan.
#pragma once

#include "server/compile/sandbox.h"
#include "server/compile/source_tree.h"
#include "server/compile/unit_tree.h"

namespace dwarfcov {

struct CompileSettings {
  CompileLimits limits;
  bool sandboxed = true;
  /// Where to find the compiler of the variant `build`.
  Toolchains *toolchains = nullptr;
  /// Where to leave the unit's tree for the next one, if anywhere.
  SpareTrees *spare_trees = nullptr;
};

/// A fault of the unit is reported in the result's error. The call itself fails only where a retry
/// may work: on a full disk, without memory, descriptors or a sandbox, or after a kill.
llvm::Expected<v1::JobOutput> compile_unit(const v1::Plan &plan, const v1::PlannedUnit &unit,
                                           const Toolchain &toolchain,
                                           const CompileSettings &settings, BlobReader read_blob,
                                           const std::stop_token &stop);

} // namespace dwarfcov
