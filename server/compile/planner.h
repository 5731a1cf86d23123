// Checks a submission and works out, for each unit, the commands that compile it and a key that
// is equal exactly when an earlier result can stand in for it.
#pragma once

#include "dwarfcov/v1/job.pb.h"
#include "toolchain/toolchain.h"

namespace dwarfcov {

/// Every file of `sources` must be given by its digest. An empty `target` means the one in the
/// flags, or else the compiler's own. `toolchains` has the compilers that Unit.build may name.
llvm::Expected<v1::Plan> plan_submission(const v1::Sources &sources, const Toolchain &toolchain,
                                         const std::vector<std::string> &variants,
                                         const std::string &target,
                                         const std::vector<std::string> &audits = {},
                                         Toolchains *toolchains = nullptr);

} // namespace dwarfcov
