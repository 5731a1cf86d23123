// The plugin notes each optimizer pass that changes a variable's value or drops its assignment. A
// value that is wrong in a run is laid to those passes.
#include "dwarfcov/v1/explain.pb.h"
#include "dwarfcov/v1/verify.pb.h"
#include "metrics/model/filter.h"
#include "toolchain/variant_table.h"
#include "verify/judge/check.h"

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
  if (check.report.wrong_values().empty())
    return llvm::Error::success();
  v1::PassLog all;
  for (const std::string &source : check.options.files) {
    v1::PassLog log;
    if (llvm::Error error = check.builder.explain(source, check.directory, log))
      return error;
    all.mutable_faults()->MergeFrom(log.faults());
  }
  for (v1::WrongValue &wrong : *check.report.mutable_wrong_values()) {
    // The tracker has let a location in a scratch register last through a call.
    if (wrong.reason() == v1::WrongValue::NOT_CURRENT)
      wrong.add_passes("livedebugvalues");
    // Another variant's flags may run other passes.
    bool is_stocks =
        wrong.variant() == stock_variant || llvm::is_contained(wrong.wrong_in(), stock_variant);
    for (bool is_doubtful : {false, true})
      if (is_stocks && wrong.passes().empty())
        for (const v1::Finding &fault : all.faults())
          if (is_about(fault, wrong) && (fault.kind() == "doubtful") == is_doubtful &&
              !llvm::is_contained(wrong.passes(), fault.pass()))
            wrong.add_passes(fault.pass());
    if (wrong.passes().empty())
      wrong.add_passes("unexplained");
  }
  return llvm::Error::success();
}

} // namespace dwarfcov::verify
