// Makes the audits of one unit. This runs inside the sandbox, once the unit has been measured.
#pragma once

#include "dwarfcov/v1/job.pb.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Runs the compiler within the unit's limits.
using RunCompiler = llvm::function_ref<llvm::Error(const std::vector<std::string> &command)>;

/// Adds the audits to the reports of `output`, which has one for each of the task's objects.
llvm::Error audit_unit(const v1::UnitTask &task, RunCompiler run_compiler, v1::UnitOutput &output);

} // namespace dwarfcov
