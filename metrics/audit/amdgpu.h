// The audit "amdgpu": each function's register counts, and where its return address lives.
#pragma once

#include "dwarfcov/v1/audit.pb.h"

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// `object` was compiled with -dwarfcov-amdgpu-report.
llvm::Expected<v1::Audit> audit_amdgpu(const std::string &object);

} // namespace dwarfcov
