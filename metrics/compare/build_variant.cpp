#include "metrics/compare/build_variant.h"

#include "support/error.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

bool is_built_by_toolchain(const v1::Setup &setup) {
  return llvm::all_of(setup.build_compilers(), [&](llvm::StringRef compiler) {
    return compiler.starts_with(setup.toolchain().version() + " ");
  });
}

llvm::Expected<v1::CompareResponse> compare_build_or_stock(
    llvm::function_ref<llvm::Expected<v1::CompareResponse>(const char *variant)> compare) {
  v1::CompareResponse response;
  llvm::Error error = compare(build_variant).moveInto(response);
  if (error && !has_kind(error, {ErrorKind::base_missing}))
    return error;
  bool base_lacks_build = llvm::errorToBool(std::move(error));
  if (response.comparison().base_totals().variables() != 0 ||
      response.comparison().head_totals().variables() != 0)
    return response;
  if (llvm::Error error = compare(stock_variant).moveInto(response))
    return error;
  response.add_notes(base_lacks_build
                         ? "The base was recorded without the variant build, so stock is compared."
                         : "The build itself has no variables on either side, as it lacks -g, so "
                           "stock is compared.");
  return response;
}

} // namespace dwarfcov
