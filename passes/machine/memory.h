// Finds the values that the program's own memory holds, because it loaded or stored them there.
//
//   mov eax, [rdi + 4]       n is in eax
//   shl eax, 3               n is at rdi + 4, until a call or a store that may go there
//
// No other thread may write such a place before this one synchronizes with it. So a copy ends at
// every atomic or volatile store, and no such access makes one.
#pragma once

#include "passes/machine/machine.h"

namespace dwarfcov {

struct MemoryCopy {
  Term address;
  /// The low `bits` of `term` are the `stored_bits` at the address, extended with their sign.
  Term term;
  unsigned bits;
  unsigned stored_bits;
  /// The copy is there before each step from the first of a pair to the second. They are sorted.
  llvm::SmallVector<std::pair<Step, Step>, 1> ranges = {};
  unsigned last_rank = 0;

  /// The step that ends the range which has `step`, or `none`.
  Step end_of_range(Step step) const;
};

/// The copies of each core.
using MemoryCopies = llvm::DenseMap<Value, llvm::SmallVector<MemoryCopy, 1>>;

MemoryCopies find_memory_copies(Machine &machine);

} // namespace dwarfcov
