// Finds the out-of-line functions that are really in the binary, each once.
//
// A linker keeps the debug info of the code that it discards, and points it at a tombstone: 0, 1,
// the top of the address space, or with gold the function's old offset in its section. It points
// the debug info of duplicate and folded functions at the copy that it kept.
#pragma once

#include "metrics/dwarf/debug_info.h"

#include "llvm/ADT/DenseMap.h"

namespace dwarfcov {

struct FunctionIndex {
  /// For each of DebugInfo::units(), the entries of its functions, in order.
  std::vector<std::vector<const char *>> entries;
  std::vector<std::string> problems;
};

FunctionIndex index_functions(const DebugInfo &info, unsigned threads);

/// Chooses functions unit by unit, before the later units are known. The first unit to describe an
/// address gets it. That is also the choice of index_functions, unless the linker has folded
/// functions of different names.
class FunctionClaims {
public:
  explicit FunctionClaims(const CodeMap &code) : code(code) {}

  /// Returns the entries of the unit's functions, in order. Units must come in order too. Returns
  /// nothing if this unit shows that an earlier choice was wrong, or cannot be judged.
  std::optional<std::vector<const char *>> claim(const Unit &unit);

private:
  const CodeMap &code;
  llvm::DenseMap<uint64_t, llvm::StringRef> names_by_address;
};

/// Returns the entry of the unit's function that has code at `address`, or null.
const char *find_function(const Unit &unit, const CodeMap &code, uint64_t address);

/// Replaces `ranges` with the normalized ranges of `function` that lie in the binary's code.
void read_code_ranges(const Entry &function, const CodeMap &code, RangeSet &ranges);

} // namespace dwarfcov
