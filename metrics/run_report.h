// One variant of a whole run: the reports of its units, merged.
//
// An inline function that three units emit ends up in the program once, so it counts once here.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <vector>

namespace dwarfcov {

class RunReport {
public:
  /// The result does not depend on the order of `units`. Fails if a report is inconsistent.
  static llvm::Expected<RunReport>
  merge(std::vector<std::shared_ptr<const v1::ObjectReport>> units);

  v1::Totals totals() const;
  std::string code_digest() const;

  /// Listings come worst first, by uncovered bytes, in a total order so that they can be paged.
  /// They fail on a malformed filter.
  llvm::Expected<std::vector<v1::FileRow>> files(const v1::Filter &filter) const;
  llvm::Expected<std::vector<v1::FunctionRow>> functions(const v1::Filter &filter) const;
  llvm::Expected<std::vector<v1::VariableRow>> variables(const v1::Filter &filter) const;
};

} // namespace dwarfcov
