#include "metrics/model/runs.h"

#include "support/error.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {

std::string state_name(v1::Run::State state) {
  return llvm::StringRef(v1::Run::State_Name(state)).split('_').second.lower();
}

std::string shipped_variant(const v1::Run &run) {
  auto build = std::ranges::find(run.variants(), build_variant, &v1::VariantResult::name);
  return build != run.variants().end() && build->totals().variables() != 0 ? build_variant
                                                                           : stock_variant;
}

llvm::Expected<std::string> select_variant(const v1::Run &run, const std::string &name) {
  if (!has_results(run))
    return fail(ErrorKind::not_ready, "run " + llvm::Twine(run.id()) +
                                          " has no results: its state is " +
                                          state_name(run.state()));
  if (run.detail_expired())
    return fail(ErrorKind::not_found, "the detail of run " + llvm::Twine(run.id()) + ", at " +
                                          run.commit() +
                                          ", has expired; measure that commit again");
  std::vector<std::string> known;
  for (const v1::VariantResult &variant : run.variants()) {
    if (llvm::StringRef(variant.name()).equals_insensitive(name.empty() ? stock_variant : name))
      return variant.name();
    known.push_back(variant.name());
  }
  return fail(ErrorKind::not_found, "variant '" + name + "' was not measured at " + run.commit() +
                                        ", which has " + llvm::join(known, ", "));
}

} // namespace dwarfcov
