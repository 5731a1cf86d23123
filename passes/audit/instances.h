// Splits a function into the instances of source functions that it is made of, and finds where a
// debugger would stop in each if the compile ended now.
#pragma once

#include "passes/audit/snapshot.h"

namespace dwarfcov {

/// Added to a line, this stands for the time that is spent in its calls.
constexpr uint32_t in_call = uint32_t{1} << 31;

/// A place where a debugger stops, or a call that a backtrace passes through.
struct Stop {
  uint32_t position;
  uint32_t block;
  uint32_t line;
  const llvm::DILocalScope *scope;
};

/// An instance is the out-of-line function itself, or one inlined call.
struct Instance {
  const llvm::DISubprogram *subprogram;
  const llvm::DILocation *inlined_at;
  /// Both lists are in order of position.
  llvm::SmallVector<const Snapshot::Record *, 4> records;
  llvm::SmallVector<Stop, 2> stops;
};

std::vector<Instance> split_into_instances(const Snapshot &snapshot,
                                           const llvm::DISubprogram &outermost);

} // namespace dwarfcov
