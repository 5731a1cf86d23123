// Gives the DWARF writer the ranges of each variable, in place of those that it has worked out from
// the records in the code.
#pragma once

#include "passes/printer/final_code.h"

#include "llvm/ADT/MapVector.h"

namespace dwarfcov {

struct RecordRange {
  Tick begin;
  Tick end;
  /// A DBG_VALUE that says where the variable, or a fragment of it, is. Its place means nothing.
  const llvm::MachineInstr *record;
  bool operator==(const RecordRange &) const = default;
};

using RecordRanges = llvm::SmallVector<RecordRange, 2>;
inline void sort_by_begin(RecordRanges &ranges) {
  std::ranges::sort(ranges, {}, [](const RecordRange &range) {
    std::optional fragment = range.record->getDebugExpression()->getFragmentInfo();
    return std::pair(range.begin, fragment ? fragment->OffsetInBits : 0);
  });
}

/// A variable with all its fragments, in one inlined copy of its function.
using WholeVariable = llvm::DbgValueHistoryMap::InlinedEntity;
using RangesByVariable = llvm::MapVector<WholeVariable, RecordRanges>;

/// Whether one record holds wherever the variable is in scope, so that it needs no list. The ranges
/// must be sorted.
bool has_one_location(FinalCode &code, llvm::ArrayRef<RecordRange> ranges);

class SplitListLabels;

/// Call this when the code has been printed, and the variable's old history has been emptied.
void write_history(FinalCode &code, WholeVariable variable, RecordRanges ranges,
                   SplitListLabels &split_labels);

} // namespace dwarfcov
