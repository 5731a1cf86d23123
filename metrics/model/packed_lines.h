// Packs a variable's lines into about two bytes each. They are most of a report, and outnumber the
// variables twenty to one.
//
// Each line is one byte, and then those numbers, as ULEB128, that the byte has no room for:
//
//   bits 0-2  how many lines were skipped since the one before; 7 if the number follows
//   bits 3-4  the available stops; 3 if the number follows
//   bits 5-6  the missing stops; 3 if the number follows
//   bit  7    the place differs from that of the line before, and follows
#pragma once

#include "metrics/model/counts.h"

namespace dwarfcov {

/// Replaces the contents of `packed`.
void pack_lines(llvm::ArrayRef<LineCounts> lines, llvm::SmallVectorImpl<char> &packed);

/// Replaces `lines`, which ascend whatever the bytes are. Returns false if the bytes are damaged.
bool unpack_lines(llvm::StringRef packed, LineList &lines);

} // namespace dwarfcov
