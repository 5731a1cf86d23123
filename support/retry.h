// Waiting, and trying again, in ways that a stop token can interrupt.
#pragma once

#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <chrono>
#include <stop_token>

namespace dwarfcov {

/// Sleeps, but no longer than until `stop`. Returns whether to go on.
bool pause_for(std::chrono::milliseconds duration, const std::stop_token &stop);

/// How long to wait before the next try. An empty value means to give up.
using RetryDelay = std::optional<std::chrono::milliseconds>;

/// Runs `work` until it succeeds, `delay_after` gives up or `stop` is requested. Returns its last
/// error.
llvm::Error retry(llvm::function_ref<llvm::Error()> work,
                  llvm::function_ref<RetryDelay(const Failure &)> delay_after,
                  const std::stop_token &stop);

} // namespace dwarfcov
