// Tells on which lines a variable already has a value, and so could be shown.
//
// A parameter always has one, and a local has none up to its declaration. The plugin can tell more
// from the front end's IR: passes/optimizer/assigned_lines.h describes the file that it writes.
#pragma once

#include "metrics/model/body.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

namespace dwarfcov {

class AssignedLines {
public:
  static llvm::Expected<AssignedLines> parse(llvm::StringRef text);

  /// Returns the sorted lines after its declaration on which `variable` may still have no value.
  llvm::ArrayRef<uint32_t> unassigned(const SourceVariable &variable) const;

private:
  llvm::StringMap<std::vector<uint32_t>> lines_by_variable;
};

} // namespace dwarfcov
