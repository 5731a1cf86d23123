// Chooses the variants that a check builds, and the flags that make each.
#pragma once

#include "toolchain/variants.h"
#include "verify/options.h"

namespace dwarfcov::verify {

/// Whether the linker generates the code under `flags`, in which case our plugin does not run.
bool uses_lto(const std::vector<std::string> &flags);

bool can_load_plugin(llvm::StringRef compiler_macros);

/// `compiler_macros` are the toolchain's predefined ones. Every variant that changes the code comes
/// with all its flags. Fails for a variant that would silently be `stock`.
llvm::Expected<std::vector<Variant>> choose_variants(const Options &options,
                                                     llvm::StringRef compiler_macros);

} // namespace dwarfcov::verify
