// Finds the out-of-line functions that are really in the binary, each once.
//
// A linker keeps the debug info of the code that it discards, and points it at a tombstone: 0, 1,
// the top of the address space, or with gold the function's old offset in its section. It points
// the debug info of duplicate and folded functions at the copy that it kept.
#pragma once

#include "metrics/dwarf/debug_info.h"

namespace dwarfcov {

struct FunctionIndex {
  /// For each of DebugInfo::units(), the entries of its functions, in order.
  std::vector<std::vector<const char *>> entries;
  std::vector<std::string> problems;
};

FunctionIndex index_functions(const DebugInfo &info, unsigned threads);

/// Returns the entry of the unit's function that has code at `address`, or null.
const char *find_function(const Unit &unit, const CodeMap &code, uint64_t address);

/// Replaces `ranges` with the normalized ranges of `function` that lie in the binary's code.
void read_code_ranges(const Entry &function, const CodeMap &code, RangeSet &ranges);

} // namespace dwarfcov
