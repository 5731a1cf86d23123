// What to tell a user about a compiler that failed.
#pragma once

#include "server/compile/process.h"

namespace dwarfcov {

/// `text` as valid UTF-8, which protobuf requires, cut to the limit for a message.
std::string as_message(llvm::StringRef text);

/// The compiler's own words, led by the cause if it crashed or hit a limit.
std::string describe_compiler_failure(const Outcome &outcome, uint64_t seconds,
                                      uint64_t memory_mib);

} // namespace dwarfcov
