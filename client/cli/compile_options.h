// The options that limit compiling, which `serve`, `worker` and a local `measure` share.
#pragma once

#include "client/cli/command.h"
#include "toolchain/compile_limits.h"

namespace dwarfcov {

void add_compile_options(Command &command, size_t &workers, CompileLimits &limits);
llvm::Error check_compile_options(size_t workers, const CompileLimits &limits,
                                  size_t least_workers = 1);

llvm::Error check_range(const char *option, uint64_t value, uint64_t least, uint64_t most);

} // namespace dwarfcov
