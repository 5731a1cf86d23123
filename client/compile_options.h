// The options that `measure` and `serve` share: how many compiles at once, and their limits.
#pragma once

#include "client/command.h"
#include "server/rpc/service.h"

namespace dwarfcov {

void add_compile_options(Command &command, ServiceSettings &settings);
llvm::Error check_compile_options(const ServiceSettings &settings);

} // namespace dwarfcov
