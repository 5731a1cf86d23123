// Compiles and measures one unit of a plan.
#pragma once

#include "server/compile/sandbox.h"
#include "server/compile/source_tree.h"

namespace dwarfcov {

struct CompileSettings {
  CompileLimits limits;
  bool sandboxed = true;
};

/// Whatever goes wrong is in the result's error, since it fails this unit alone.
v1::UnitOutput compile_unit(const v1::Plan &plan, const v1::PlannedUnit &unit,
                            const Toolchain &toolchain, const CompileSettings &settings,
                            BlobReader read_blob, const std::stop_token &stop);

} // namespace dwarfcov
