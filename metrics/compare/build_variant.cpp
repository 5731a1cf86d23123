#include "metrics/compare/build_variant.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

bool is_built_by_toolchain(const v1::Setup &setup) {
  return llvm::all_of(setup.build_compilers(), [&](llvm::StringRef compiler) {
    return compiler.starts_with(setup.toolchain().version() + " ");
  });
}

} // namespace dwarfcov
