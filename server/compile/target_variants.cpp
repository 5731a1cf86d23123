#include "server/compile/target_variants.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {

llvm::Error check_variant_target(const std::string &variant, const std::string &triple) {
  auto refuse = [&](const char *architecture, const char *example) {
    return llvm::createStringError("variant '" + variant + "' is for " + architecture +
                                   ", but the target is " + triple + "; add --target " + example);
  };
  if (variant == "split-and" && !llvm::Triple(triple).isAArch64())
    return refuse("aarch64", "aarch64-linux-gnu");
  if (variant == "return-pair" && !llvm::Triple(triple).isAMDGCN())
    return refuse("amdgcn", "amdgcn-amd-amdhsa");
  return llvm::Error::success();
}

std::vector<std::string> plugin_options_for_target(const std::string &variant,
                                                   const std::string &triple) {
  std::vector<std::string> options;
  if (llvm::is_contained(target_variants, variant))
    options.push_back("-dwarfcov-variant=" + variant);
  if (llvm::Triple(triple).isAMDGCN())
    options.emplace_back("-dwarfcov-amdgpu-report");
  return options;
}

} // namespace dwarfcov
