// The plugin notes each optimizer pass that changes a variable's value or drops its assignment. A
// wrong value that no fault of the back end explains is laid to those passes.
#include "dwarfcov/v1/explain.pb.h"
#include "dwarfcov/v1/verify.pb.h"
#include "metrics/model/filter.h"
#include "toolchain/variant_table.h"
#include "verify/judge/check.h"

#include "llvm/ADT/SetVector.h"

namespace dwarfcov::verify {
namespace {

bool is_about(const v1::Finding &fault, const v1::WrongValue &wrong) {
  std::string name = demangled(fault.linkage_name(), /*with_parameters=*/false);
  llvm::StringRef scope = name;
  return fault.variable() == wrong.variable() && fault.line() == wrong.declaration_line() &&
         scope.contains(llvm::StringRef(wrong.function()).split('<').first);
}

} // namespace

llvm::Error blame_passes(const CheckContext &check) {
  auto is_open = [](const v1::WrongValue &wrong) {
    // Another variant's flags may run other passes.
    return llvm::is_contained(wrong.passes(), VerdictRecorder::unexplained) &&
           (wrong.variant() == stock_variant ||
            llvm::is_contained(wrong.wrong_in(), stock_variant));
  };
  if (llvm::none_of(check.report.wrong_values(), is_open))
    return llvm::Error::success();
  v1::PassLog all;
  for (const std::string &source : check.options.files) {
    v1::PassLog log;
    if (llvm::Error error = check.builder.explain(source, check.directory, log))
      return error;
    all.mutable_faults()->MergeFrom(log.faults());
  }
  for (v1::WrongValue &wrong : *check.report.mutable_wrong_values()) {
    if (!is_open(wrong))
      continue;
    llvm::SetVector<llvm::StringRef> passes;
    for (bool is_doubtful : {false, true})
      if (passes.empty())
        for (const v1::Finding &fault : all.faults())
          if (is_about(fault, wrong) && (fault.kind() == "doubtful") == is_doubtful)
            passes.insert(fault.pass());
    if (passes.empty())
      continue;
    passes.insert_range(wrong.passes());
    passes.remove(VerdictRecorder::unexplained);
    std::vector<std::string> names(passes.begin(), passes.end());
    wrong.mutable_passes()->Assign(names.begin(), names.end());
  }
  return llvm::Error::success();
}

} // namespace dwarfcov::verify
