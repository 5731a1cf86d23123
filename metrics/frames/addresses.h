// Turns the ways in which a user names a place in a binary into addresses.
#pragma once

#include "metrics/dwarf/debug_info.h"

namespace dwarfcov {

struct Addresses {
  std::vector<uint64_t> all;
  /// The line that was asked for, if one was. A line's addresses are never return addresses.
  uint32_t line = 0;
  bool may_be_return_address = false;
};

/// Takes 0x1234, SYMBOL, SYMBOL+OFFSET or FILE:LINE. Throws unless it names some code.
Addresses find_addresses(const DebugInfo &info, llvm::StringRef place, unsigned threads);

} // namespace dwarfcov
