// Splits a function into the copies of source functions that it is made of, and finds where a
// debugger would stop in each if the compile ended now.
#pragma once

#include "passes/audit/sketch.h"

namespace llvm {
class DILocalScope;
class DISubprogram;
} // namespace llvm

namespace dwarfcov {

struct Stop {
  uint32_t position;
  uint32_t block;
  uint32_t line;
  const llvm::DILocalScope *scope;
};

/// The out-of-line function itself, or one inlined call.
struct Copy {
  const llvm::DISubprogram *subprogram;
  const llvm::DILocation *inlined_at;
  /// Both in order of position.
  llvm::SmallVector<const Sketch::Record *, 4> records;
  llvm::SmallVector<Stop, 2> stops;
};

std::vector<Copy> split_into_copies(const Sketch &sketch, const llvm::DISubprogram &outermost);

} // namespace dwarfcov
