// The no-PASS variants: how to switch a pass off, and which passes a compiler lets us.
//
// clang takes any name for -opt-disable without a word, so we ask it which passes it could skip
// while it compiles a function of ours for the same target.
#pragma once

#include "dwarfcov/v1/job.pb.h"
#include "toolchain/toolchain.h"

namespace dwarfcov {

std::vector<std::string> flags_to_disable(const std::string &pass, const Toolchain &toolchain);

/// Fails, listing near names, if a variant of `plan` disables a pass that the compiler lacks.
llvm::Error check_disabled_passes(const v1::Plan &plan, const Toolchain &toolchain);

} // namespace dwarfcov
