// Describes each function's registers and return address in a section of the object.
//
// Only the assembler knows addresses, so we put labels in the code and let it subtract them. The
// section is an AmdgpuReport of proto/dwarfcov/v1/amdgpu.proto in wire format. It is not loaded and
// has no relocations, and joining two such sections gives another.
#pragma once

#include "passes/plugin/pipeline.h"

namespace dwarfcov::amdgpu {

/// The code is final after this pass of LLVM's.
constexpr llvm::StringRef last_pass_to_add_code = "amdgpu-preload-kern-arg-prolog";

/// Adds the pass that writes the section, if -dwarfcov-amdgpu-report asks for it.
void add_report_pass(Pipeline &pipeline);

} // namespace dwarfcov::amdgpu
